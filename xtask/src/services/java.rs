//! The JDK, and jars from Maven Central.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::{home, install};
use crate::{output, root};

pub fn tool(name: &str) -> Result<Command> {
    let folder = install("java", &["openjdk=17", "maven"])?;
    let mut command = Command::new(folder.join("bin").join(name));
    command.env("JAVA_HOME", folder.join("lib/jvm"));
    Ok(command)
}

/// A JVM that starts quickly is slower later, so it is not for benchmarks.
pub fn java(starts_quickly: bool) -> Result<Command> {
    let mut java = tool("java")?;
    java.args(["-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"])
        .args(starts_quickly.then_some("-XX:TieredStopAtLevel=1"));
    let opened = "java.io java.lang java.lang.reflect java.net java.nio java.time java.util java.util.concurrent \
                  java.util.concurrent.atomic jdk.internal.misc sun.nio.ch";
    java.args(opened.split(' ').map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
    Ok(java)
}

/// The machine's own Maven knows its proxies and the authorities that it trusts.
pub fn maven(project: &str) -> Result<Command> {
    let mut maven =
        if output(Command::new("mvn").arg("--version")).is_ok() { Command::new("mvn") } else { tool("mvn")? };
    maven.args(["-q", "-B", "-f"]).arg(root().join(project).join("pom.xml"));
    Ok(maven)
}

/// The folder of the jars that `xtask/<name>/pom.xml` lists.
pub fn jars(name: &str, transitive: bool) -> Result<PathBuf> {
    let folder = home()?.join(format!("{name}-jars"));
    if !folder.join(".installed").exists() {
        eprintln!("installing {name}");
        let options =
            [format!("-DoutputDirectory={}", folder.display()), format!("-DexcludeTransitive={}", !transitive)];
        output(maven(&format!("xtask/{name}"))?.arg("dependency:copy-dependencies").args(options))?;
        fs::write(folder.join(".installed"), "")?;
    }
    Ok(folder)
}

/// Compiles programs of `xtask/<name>` into a folder, which it returns. This is also their lint.
pub fn compile(name: &str, class_path: PathBuf, files: &[&str]) -> Result<PathBuf> {
    let (mut javac, classes) = (tool("javac")?, home()?.join(format!("{name}-clients")));
    javac.args(["-Xlint:all,-path,-classfile,-processing", "-Werror", "-cp"]).arg(class_path).arg("-d").arg(&classes);
    output(javac.current_dir(root().join("xtask").join(name)).args(files)).map(|_| classes)
}
