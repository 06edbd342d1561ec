//! `karez serve`. It keeps tasks and starts a `karez run` for each run: no row passes through it.

mod accounts;
mod api;
mod catalog;
mod connection;
mod demo;
mod http;
mod import;
mod metadata;
mod probe;
mod problem;
mod schedule;
mod store;
mod supervisor;
mod task;
mod webhook;

use std::fs::{self, File};
use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;

use accounts::Accounts;
pub use catalog::{Catalog, Field, Kind, Usage};
use karez_core::{Code, Error, Result};
use karez_engine::Stop;
use store::Store;
use supervisor::Supervisor;

pub struct Options {
    pub listen: SocketAddr,
    pub data: PathBuf,
    /// Default: in `data`.
    pub key_file: Option<PathBuf>,
    pub demo: bool,
    /// Prints a link to set the admin's password, though there is one.
    pub reset_password: bool,
}

struct App {
    catalog: Catalog,
    /// With no links in it.
    data: PathBuf,
    key_file: PathBuf,
    demo: bool,
    store: Store,
    accounts: Accounts,
    supervisor: Supervisor,
}

fn cannot(what: impl std::fmt::Display) -> impl FnOnce(std::io::Error) -> Error {
    move |error| Error::new(Code::State, format!("cannot {what}: {error}"))
}

/// Serves until `stop`, and then lets the running tasks commit. `say` gets the lines for whoever started it.
pub fn serve(options: &Options, catalog: Catalog, stop: &Stop, say: &dyn Fn(&str)) -> Result<()> {
    let unusable = || cannot(format!("use the folder {}", options.data.display()));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&options.data).map_err(unusable())?;
    let data = options.data.canonicalize().map_err(unusable())?;
    let lock = File::create(data.join("lock")).map_err(unusable())?;
    lock.try_lock().map_err(|_| Error::new(Code::State, format!("another server is using {}", data.display())))?;
    let listener =
        std::net::TcpListener::bind(options.listen).map_err(cannot(format!("listen on {}", options.listen)))?;
    let address = listener.local_addr().map_err(cannot("listen"))?;
    let key_file = options.key_file.clone().unwrap_or_else(|| data.join("secret.key"));
    let app = Arc::new(App {
        catalog,
        store: Store::open(&data.join("karez.db"), &key_file)?,
        key_file: key_file.canonicalize().map_err(unusable())?,
        data,
        demo: options.demo,
        accounts: Accounts::default(),
        supervisor: Supervisor::default(),
    });
    if options.demo {
        demo::furnish(&app)?;
    }
    supervisor::recover(&app)?;
    say(&format!("the console is at http://{address}"));
    if options.reset_password || app.store.users()?.is_empty() {
        say(&format!("set the admin's password at http://{address}/setup#{}", app.accounts.begin_setup()));
    }
    if !address.ip().is_loopback() {
        say("this address is not loopback, and the server speaks plain HTTP: put a proxy with TLS in front of it");
    }
    std::thread::scope(|scope| {
        scope.spawn(|| supervisor::run(&app, stop));
        let served = http::serve(app.clone(), listener, stop).map_err(cannot("serve"));
        stop.request();
        served
    })
}
