//! A folder on the test HDFS.

use std::any::Any;
use std::sync::{LazyLock, PoisonError, RwLock};

use hdfs_native::WriteOptions;
use hdfs_native::sync::{Client, ClientBuilder, FileWriter};

use super::{servers_folder, xtask};

/// Held for writing by a test that kills or switches a server.
static TURNS: RwLock<()> = RwLock::new(());

fn config_folder() -> String {
    format!("{}/data-hdfs-test/conf", servers_folder())
}

pub fn client() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| {
        ClientBuilder::new().with_url("hdfs://karez").with_config_dir(config_folder()).build().unwrap()
    });
    &CLIENT
}

pub struct Folder {
    pub path: String,
    _turn: Box<dyn Any>,
}

impl Folder {
    pub fn new() -> Self {
        Self::holding(Box::new(TURNS.read().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn alone() -> Self {
        Self::holding(Box::new(TURNS.write().unwrap_or_else(PoisonError::into_inner)))
    }

    fn holding(turn: Box<dyn Any>) -> Self {
        let path = format!("/t{:x}", fastrand::u64(..));
        client().mkdirs(&path, 0o755, true).unwrap();
        Self { path, _turn: turn }
    }

    /// In blocks of 64 KiB.
    pub fn begin(&self, name: &str, content: impl AsRef<[u8]>) -> FileWriter {
        let options = WriteOptions::default().block_size(64 << 10).overwrite(true);
        let mut writer = client().create(&format!("{}/{name}", self.path), options).unwrap();
        writer.write_bytes(content.as_ref().to_vec().into()).unwrap();
        writer
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.begin(name, content).close().unwrap();
    }

    /// Turns a `LocalFile` block into one whose paths start in this folder.
    pub fn adopt(&self, source: &str) -> String {
        let site = format!("{}/hdfs-site.xml", config_folder());
        let place = format!(
            "fs.defaultFS = \"hdfs://karez\", hdfs_site_path = \"{site}\", working_directory = \"{}\"",
            self.path
        );
        source.replace("LocalFile {", &format!("HdfsFile {{ {place}\n"))
    }

    pub fn command(&self, words: &[&str]) {
        assert!(xtask().args(words).env_remove("HADOOP_USER_NAME").status().unwrap().success());
    }
}
