//! What is particular to HDFS. The conformance suite and the tests of watching read it too.

use std::io::Write;

use crate::support::hdfs::{Folder, client};
use crate::support::{Bench, Server, csv, job};

#[test]
fn each_path_has_its_own_format_and_table() {
    let (folder, bench) = (Folder::new(), Bench::new(Server::Postgres));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&encoding_rs::GBK.encode("id,名\n1,甲\n").0).unwrap();
    folder.write("people/day=1/a.csv.gz", packed.finish().unwrap());
    for name in ["people/_SUCCESS", "people/_temporary/x.csv", "people/b.csv._COPYING_"] {
        folder.write(name, "junk");
    }
    (0..8).for_each(|id| folder.write(&format!("events/{id}.json"), format!("\u{feff}{{\"id\": {id}}}")));
    let source = csv(
        "tables_configs = [{ path = people, encoding = GBK }, { path = \"events/*.json\", file_format_type = json }]",
    );
    for _ in 0..2 {
        bench.run(&job(&folder.adopt(&source), "")).succeeds();
        assert_eq!(bench.rows("SELECT * FROM people"), ["1|甲|1"]);
        assert_eq!(bench.rows("SELECT count(*), sum(id) FROM events"), ["8|28"]);
    }
    bench.karez(&["verify", "job.conf"]).succeeds();
}

#[test]
fn faults_name_their_cause() {
    let folder = Folder::new();
    let run = |options: &str| Bench::new(Server::Sqlite).run(&job(&folder.adopt(&csv(options)), "table = t"));
    run("").exits(1, &["no such file or folder"]);
    run("path = \"../other\"").exits(2, &["leads out of the working directory"]);
    run("fs.defaultFS = \"hdfs://127.0.0.1:15719\"").exits(1, &["check `fs.defaultFS`"]);
    let mut open = folder.begin("data.csv", format!("id\n{}x\n", "1\n".repeat(100_000)));
    open.hsync().unwrap();
    run("schema.fields.id = int").exits(1, &["is still being written"]);
    open.close().unwrap();
    run("schema.fields.id = int, file_split_size = 50000").exits(1, &["data.csv:100002:1"]);
    folder.write("data.csv", "id\n1\n");
    client().set_owner(&format!("{}/data.csv", folder.path), Some("owner"), None).unwrap();
    client().set_permission(&format!("{}/data.csv", folder.path), 0o600).unwrap();
    run("").exits(1, &["Permission denied", "`remote_user`"]);
    run("remote_user = owner").succeeds();
}
