//! The release package, which is tried outside the checkout before it counts as made.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::services::Flink;
use crate::{cargo, output, root, run, target};

const FILES: [&str; 7] =
    ["README.md", "README.zh.md", "CHANGELOG.md", "LICENSE", "docs", "examples", "packaging/karez.service"];
const COMPLETIONS: [(&str, &str); 3] = [("bash", "karez.bash"), ("zsh", "_karez"), ("fish", "karez.fish")];

pub fn make() -> Result<()> {
    run(&mut cargo("build --locked --release"))?;
    Flink::build_launcher("release")?;
    let (os, processor) = (std::env::consts::OS, std::env::consts::ARCH);
    let (name, dist) = (format!("karez-{}-{os}-{processor}", env!("CARGO_PKG_VERSION")), target().join("dist"));
    let (folder, archive) = (dist.join(&name), dist.join(format!("{name}.tar.gz")));
    fs::remove_dir_all(&dist).ok();
    fs::create_dir_all(folder.join("completions"))?;
    let built = ["karez", "karez-flink.jar"].map(|file| target().join("release").join(file));
    run(Command::new("cp").current_dir(root()).arg("-R").args(FILES).args(built).arg(&folder))?;
    run(Command::new("strip").arg(folder.join("karez")))?;
    for (shell, file) in COMPLETIONS {
        let script = output(Command::new(folder.join("karez")).args(["completions", shell]))?;
        fs::write(folder.join("completions").join(file), script + "\n")?;
    }
    run(Command::new("tar").current_dir(&dist).arg("-czf").arg(&archive).arg(&name))?;

    let elsewhere = tempfile::tempdir()?;
    run(Command::new("tar").current_dir(&elsewhere).arg("-xzf").arg(&archive))?;
    try_out(&elsewhere.path().join(name))?;
    println!("{}", archive.display());
    Ok(())
}

fn try_out(folder: &Path) -> Result<()> {
    let karez = |arguments: &str| {
        let mut karez = Command::new(folder.join("karez"));
        karez.current_dir(folder).args(arguments.split(' '));
        karez
    };
    output(&mut karez("run examples/quickstart.conf"))?;
    let mut server = karez("serve --demo --listen 127.0.0.1:0").stdout(Stdio::piped()).spawn()?;
    let mut first_page = || -> Result<String> {
        let line =
            BufReader::new(server.stdout.as_mut().context("piped")?).lines().next().context("it has ended")??;
        let request = crate::loopback_agent().get(line.rsplit(' ').next().unwrap_or_default());
        Ok(request.call()?.body_mut().read_to_string()?)
    };
    let page = first_page();
    server.kill().and_then(|()| server.wait())?;
    ensure!(page?.contains("<script"), "the package serves no console");
    Ok(())
}
