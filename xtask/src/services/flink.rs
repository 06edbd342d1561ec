//! A JobManager and two TaskManagers, each a process of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::daemon::Daemon;
use super::{home, java, python};

const TASK_MANAGERS: [u16; 2] = [1, 2];
const LOGGING: &str = "rootLogger.level = INFO\nrootLogger.appenderRef.out.ref = out\nappender.out.name = out\nappender.out.type = CONSOLE\n";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flink {
    Current,
    Old,
    /// The old version with room, and with the SQL peer's connectors.
    Bench,
}

impl Flink {
    fn port(self) -> u16 {
        [15581, 15583, 15681][self as usize]
    }

    pub fn url(self) -> String {
        format!("http://127.0.0.1:{}", self.port())
    }

    pub fn data(self) -> Result<PathBuf> {
        Ok(home()?.join(format!("data-flink-{self:?}").to_lowercase()))
    }

    /// Apache publishes its distribution's jars on PyPI.
    fn libraries(self) -> Result<PathBuf> {
        let version = if self == Self::Current { "2.3.0" } else { "1.20.3" };
        python(&format!("flink-{version}"), &["--no-deps", &format!("apache-flink-libraries=={version}")], "python")?;
        Ok(home()?.join(format!("python-flink-{version}/lib/python3.13/site-packages/pyflink/lib/*")))
    }

    /// Puts the launcher beside the binary of this profile. This is also its lint.
    pub fn build_launcher(profile: &str) -> Result<()> {
        let (built, beside) = (crate::target().join("flink"), crate::target().join(profile));
        crate::output(java::maven("flink")?.arg("package").arg(format!("-Dkarez.target={}", built.display())))?;
        fs::create_dir_all(&beside)?;
        Ok(fs::copy(built.join("karez-flink.jar"), beside.join("karez-flink.jar")).map(drop)?)
    }

    pub fn compile_peer() -> Result<PathBuf> {
        java::compile("flink", Self::Bench.libraries()?, &["SqlPeer.java"])
    }

    pub fn java(self) -> Result<Command> {
        let (mut java, mut class_path) = (java::java(self != Self::Bench)?, vec![self.libraries()?]);
        if self == Self::Bench {
            class_path.extend([java::jars("flink", false)?.join("*"), home()?.join("flink-clients")]);
        }
        java.current_dir(self.data()?).arg("-cp").arg(std::env::join_paths(class_path)?);
        Ok(java)
    }

    fn configure(self) -> Result<()> {
        let (data, port) = (self.data()?, self.port());
        fs::create_dir_all(data.join("tmp"))?;
        let local = "jobmanager.rpc.address jobmanager.bind-host taskmanager.host taskmanager.bind-host rest.address rest.bind-address";
        let memory = "task.heap.size:1g managed.size:128m network.min:64m network.max:64m framework.heap.size:128m \
                      framework.off-heap.size:128m task.off-heap.size:0m jvm-metaspace.size:256m jvm-overhead.min:192m jvm-overhead.max:192m";
        let mut config: String = local.split(' ').map(|name| format!("{name}: 127.0.0.1\n")).collect();
        config.extend(memory.split(' ').map(|setting| format!("taskmanager.memory.{}\n", setting.replace(':', ": "))));
        config += &format!(
            "rest.port: {port}\njobmanager.rpc.port: {}\nio.tmp.dirs: {tmp}\nweb.tmpdir: {tmp}\n\
             taskmanager.numberOfTaskSlots: {}\ntaskmanager.cpu.cores: 2\ntaskmanager.load-balance.mode: SLOTS\n",
            port + 1,
            if self == Self::Bench { 2 } else { 5 },
            tmp = data.join("tmp").display()
        );
        if self != Self::Bench {
            config += "heartbeat.interval: 1 s\nheartbeat.timeout: 12 s\nmetrics.fetcher.update-interval: 500 ms\n\
                       cluster.registration.max-timeout: 1 s\ncluster.registration.error-delay: 1 s\n\
                       cluster.registration.refused-registration-delay: 1 s\n";
        }
        fs::write(data.join("log4j2.properties"), LOGGING)?;
        Ok(fs::write(data.join("config.yaml"), config)?)
    }

    fn daemon(self, name: &str) -> Result<Daemon> {
        Ok(Daemon { folder: self.data()?, name: name.into() })
    }

    fn task_manager(self, number: u16) -> Result<Daemon> {
        self.daemon(&format!("task-manager-{number}"))
    }

    fn start(self, daemon: &Daemon, class: &str) -> Result<()> {
        let options = ["-Xmx1500m", "-Dlog4j.configurationFile=log4j2.properties"];
        daemon.start(
            self.java()?.args(options).arg(format!("org.apache.flink.runtime.{class}")).args(["--configDir", "."]),
        )
    }

    /// Starts whichever processes are not running.
    pub fn up(self) -> Result<()> {
        let job_manager = self.daemon("job-manager")?;
        if job_manager.process().is_none() {
            self.down()?;
            self.configure()?;
        }
        self.start(&job_manager, "entrypoint.StandaloneSessionClusterEntrypoint")?;
        TASK_MANAGERS
            .iter()
            .try_for_each(|&number| self.start(&self.task_manager(number)?, "taskexecutor.TaskManagerRunner"))?;
        TASK_MANAGERS
            .iter()
            .try_for_each(|&number| self.task_manager(number)?.wait_for(|log| log.contains("Successful registration")))
    }

    pub fn down(self) -> Result<()> {
        TASK_MANAGERS.iter().try_for_each(|&number| self.task_manager(number)?.kill())?;
        self.daemon("job-manager")?.kill()?;
        super::remove(&self.data()?)
    }
}
