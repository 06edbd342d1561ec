name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm
          cache-dependency-path: console/package-lock.json
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Use the runner's Chrome
        run: |
          chrome=$(command -v google-chrome)
          echo "KAREZ_TEST_CHROMIUM=$chrome" >> "$GITHUB_ENV"
      - run: cargo xtask test
