//! Builds the web console, which the binary then holds.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn npm(console: &Path, arguments: &[&str]) {
    let output = Command::new("npm").current_dir(console).args(arguments).output();
    let output = output.expect("building the console needs Node.js 20 or later, with npm on the PATH");
    assert!(
        output.status.success(),
        "npm {arguments:?} failed:\n{}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
}

fn main() {
    let console = Path::new(&env::var("CARGO_MANIFEST_DIR").expect("cargo sets it")).join("../../console");
    for input in ["src", "public", "index.html", "package-lock.json", "vite.config.js"] {
        println!("cargo::rerun-if-changed={}", console.join(input).display());
    }
    let (lock, installed) = (console.join("package-lock.json"), console.join("node_modules/.installed-lock.json"));
    if fs::read(&installed).ok() != fs::read(&lock).ok() {
        npm(&console, &["ci", "--no-audit", "--no-fund", "--include=dev"]);
        fs::copy(lock, installed).expect("npm has just made the folder");
    }
    let out = format!("{}/console", env::var("OUT_DIR").expect("cargo sets it"));
    npm(&console, &["run", "build", "--", "--outDir", &out, "--emptyOutDir"]);
}
