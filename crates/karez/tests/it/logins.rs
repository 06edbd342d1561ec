//! Passwords, TLS and rights. The test server's pg_hba.conf says how each of these roles logs in.

use crate::support::{Bench, Ended, Server, job};

const PASSWORD: &str = "s3cret 密码";

fn with_role(role: &str, encryption: &str) -> Bench {
    let bench = Bench::new(Server::Postgres);
    bench.execute(&format!(
        "DO $$ BEGIN CREATE ROLE {role} LOGIN; EXCEPTION WHEN duplicate_object THEN END $$; SET password_encryption = '{encryption}'; \
         ALTER ROLE {role} PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO {role}"
    ));
    bench
}

fn run(bench: &Bench, host: &str, parameters: &str, login: &str) -> Ended {
    let url = bench.database.url().replace("127.0.0.1", host);
    let ended = bench.run(&job(
        "FakeSource { schema.fields.id = int }",
        &format!("table = t, url = \"{url}?{parameters}\", {login}"),
    ));
    assert!(!ended.text.contains("s3cret"), "{}", ended.text);
    ended
}

#[test]
fn md5_and_scram_logins_work_with_and_without_tls() {
    for (role, encryption) in [("karez_md5", "md5"), ("karez_scram", "scram-sha-256")] {
        let bench = with_role(role, encryption);
        for mode in ["sslmode=disable", "sslmode=require"] {
            run(&bench, "127.0.0.1", mode, &format!("user = {role}, password = \"{PASSWORD}\"")).succeeds();
        }
        run(&bench, "127.0.0.1", "password=s3cret+wrong", &format!("user = {role}"))
            .exits(1, &["denied", "password authentication failed"]);
        run(&bench, "127.0.0.1", "", &format!("user = {role}")).exits(1, &["denied", "set `password`"]);
        assert_eq!(bench.rows("SELECT count(*) FROM t"), ["10"]);
        assert_eq!(bench.rows("SELECT count(*) FROM karez_ledger WHERE value || job LIKE '%s3cret%'"), ["0"]);
    }
}

#[test]
fn tls_is_verified_as_sslmode_says() {
    let folder = std::env::var("KAREZ_TEST_CERTIFICATES").expect("`cargo xtask test` sets this");
    let (bench, root) = (with_role("karez_tls", "md5"), format!("sslrootcert={folder}/ca.pem"));
    for (host, parameters, status) in [
        ("127.0.0.1", String::new(), 0),
        ("127.0.0.1", "sslmode=disable".into(), 1),
        ("127.0.0.1", format!("sslmode=verify-ca&{root}"), 0),
        ("127.0.0.1", format!("sslmode=verify-full&{root}"), 1),
        ("localhost", format!("sslmode=verify-full&{root}"), 0),
        ("localhost", format!("sslmode=verify-ca&sslrootcert={folder}/client.pem"), 1),
        ("localhost", "ssl=true".into(), 1),
    ] {
        let ended = run(&bench, host, &parameters, "user = karez_tls");
        ended.exits(status, &[if status == 0 { "done" } else { "denied" }]);
    }
    run(&bench, "localhost", "sslmod=require", "").exits(2, &["did you mean `sslmode`"]);
    let (bench, client) =
        (with_role("karez_certificate", "md5"), format!("sslcert={folder}/client.pem&sslkey={folder}/client.key"));
    run(&bench, "localhost", &client, "user = karez_certificate").succeeds();
    run(&Bench::new(Server::Postgres95), "127.0.0.1", "sslmode=require", "").exits(1, &["does not support TLS"]);
}

#[test]
fn a_missing_right_comes_with_the_statement_that_grants_it() {
    let bench = with_role("karez_plain", "md5");
    bench.execute("REVOKE CREATE ON SCHEMA public FROM karez_plain; CREATE TABLE t (id int PRIMARY KEY)");
    let mut grants = 0;
    while let Some(grant) = run(&bench, "127.0.0.1", "", "user = karez_plain").text.split("hint: ").nth(1) {
        assert!(grant.starts_with("GRANT") && grants < 5, "{grant}");
        bench.execute(grant.split(';').next().unwrap());
        grants += 1;
    }
    assert_eq!((grants, bench.rows("SELECT count(*) FROM t")), (3, vec!["5".into()]));
}

#[test]
fn a_server_that_hangs_up_is_retried_and_then_reported() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("jdbc:postgresql://{}/db?password=s3cret", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().take(3).for_each(drop));
    let ended = Bench::new(Server::Sqlite)
        .run(&job("FakeSource { schema.fields.id = int }", &format!("url = \"{url}\"")).env("job.retry.times = 2"));
    ended.exits(1, &["retry 1 in 0.05 s", "retry 2 in 0.1 s", "error[connection]", "cannot connect"]);
    assert!(!ended.text.contains("s3cret"));
}
