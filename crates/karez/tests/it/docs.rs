//! The manual is true.

use std::path::Path;

use crate::support::{Bench, Server};

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn the_options_page_is_current() {
    let printed = Bench::new(Server::Sqlite).karez(&["options"]).lines.join("\n") + "\n";
    let page = std::fs::read_to_string(repository().join("docs/options.md")).unwrap();
    assert!(page == printed, "run `cargo run -q -- options > docs/options.md`");
}

#[test]
fn the_quick_start_works() {
    let bench = Bench::new(Server::Sqlite);
    std::os::unix::fs::symlink(repository().join("examples"), bench.path("examples")).unwrap();
    assert_eq!(bench.karez(&["run", "examples/quickstart.conf"]).printed().len(), 5);
    std::fs::rename(bench.path("quickstart.db"), bench.path("test.db")).unwrap();
    assert_eq!(
        bench.rows("SELECT local_name, postcode, surveyed FROM cities WHERE id = 3"),
        ["石家庄|050000|2024-03-03"]
    );
}
