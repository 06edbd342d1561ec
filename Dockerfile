# docs/install.md says how to build and run this image.

FROM maven:3-eclipse-temurin-17 AS launcher
WORKDIR /src
COPY flink .
RUN mvn --batch-mode --quiet package

FROM node:22-bookworm-slim AS node

# This image has the C and C++ compilers, make and Perl.
FROM rust:1.95-bookworm AS binary
COPY --from=node /usr/local /usr/local
WORKDIR /src
COPY . .
RUN cargo build --locked --release && strip target/release/karez

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 karez \
    && useradd --uid 10001 --gid karez --home-dir /var/lib/karez --shell /usr/sbin/nologin karez \
    && install -d -o karez -g karez -m 0700 /var/lib/karez
COPY --from=binary /src/target/release/karez /src/LICENSE /opt/karez/
COPY --from=launcher /src/target/karez-flink.jar /opt/karez/
ENV PATH=/opt/karez:$PATH
USER 10001:10001
VOLUME /var/lib/karez
EXPOSE 8642
ENTRYPOINT ["karez"]
# A published port cannot reach the container's loopback. Publish with -p 127.0.0.1:8642:8642.
CMD ["serve", "--data", "/var/lib/karez", "--listen", "0.0.0.0:8642"]
