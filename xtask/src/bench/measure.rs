use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

const RUNS: usize = 3;

type Clock = fn(&str) -> Option<f64>;

pub struct Contender<'a> {
    name: &'a str,
    /// Not timed.
    before: &'a dyn Fn() -> Result<()>,
    /// Steps run one after another, and the commands of a step side by side.
    steps: Vec<Vec<Command>>,
    /// Finds the seconds that count in what it prints.
    own_clock: Option<Clock>,
}

#[derive(Default, Clone, Copy)]
struct Figures {
    wall: f64,
    cpu: f64,
    megabytes: f64,
}

impl<'a> Contender<'a> {
    pub fn new(name: &'a str, before: &'a dyn Fn() -> Result<()>, steps: Vec<Vec<Command>>) -> Self {
        Self { name, before, steps, own_clock: None }
    }

    pub fn timing_itself(name: &'a str, before: &'a dyn Fn() -> Result<()>, command: Command, clock: Clock) -> Self {
        Self { own_clock: Some(clock), ..Self::new(name, before, vec![vec![command]]) }
    }

    fn measure(&mut self) -> Result<Figures> {
        (self.before)()?;
        let (started, mut figures, mut printed) = (Instant::now(), Figures::default(), String::new());
        for step in &mut self.steps {
            let children = step
                .iter_mut()
                .map(|command| command.stdout(self.own_clock.map_or_else(Stdio::null, |_| Stdio::piped())).spawn());
            for mut child in children.collect::<Result<Vec<_>, _>>()? {
                child.stdout.take().map(|mut output| output.read_to_string(&mut printed)).transpose()?;
                let ended = child.wait4()?;
                ensure!(ended.status.success(), "{} failed", self.name);
                figures.cpu += (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
                figures.megabytes = figures.megabytes.max(ended.rusage.maxrss as f64 / 1e6);
            }
        }
        let wall = self.own_clock.map_or(Some(started.elapsed().as_secs_f64()), |clock| clock(&printed));
        Ok(Figures { wall: wall.context("it has not said how long it took")?, ..figures })
    }
}

/// Prints medians. The ratio is the first contender's time over each one's.
pub fn compare(mut contenders: Vec<Contender>, check: &dyn Fn() -> Result<()>) -> Result<()> {
    let mut runs = vec![Vec::new(); contenders.len()];
    for _ in 0..RUNS {
        for (contender, runs) in contenders.iter_mut().zip(&mut runs) {
            runs.push(contender.measure()?);
            check()?;
        }
    }
    let sorted = |runs: &[Figures], figure: fn(&Figures) -> f64| {
        let mut values: Vec<f64> = runs.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values
    };
    let baseline = sorted(&runs[0], |run| run.wall)[RUNS / 2];
    for (contender, runs) in contenders.iter().zip(&runs) {
        let (wall, cpu, memory) =
            (sorted(runs, |run| run.wall), sorted(runs, |run| run.cpu), sorted(runs, |run| run.megabytes));
        println!(
            "  {:44} wall {:7.3} s ({:.3} to {:.3})  own cpu {:6.2} s  peak {:4.0} MB  {:.2}x",
            contender.name,
            wall[RUNS / 2],
            wall[0],
            wall[RUNS - 1],
            cpu[RUNS / 2],
            memory[RUNS / 2],
            baseline / wall[RUNS / 2]
        );
    }
    Ok(())
}
