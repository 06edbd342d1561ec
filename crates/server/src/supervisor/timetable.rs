//! Queues the runs whose times have come.

use jiff::{SignedDuration, Timestamp};

use crate::App;
use crate::problem::Reply;
use crate::schedule::Missed;
use crate::store::{Run, Trigger};

pub const MAX_QUEUED: usize = 1000;
/// A time counts as missed once it is this long past.
const ON_TIME: SignedDuration = SignedDuration::from_secs(60);

pub fn queue_due(app: &App, is_running: &dyn Fn(i64) -> bool) -> Reply<()> {
    let now = Timestamp::now();
    for task in app.store.due_tasks(now)? {
        let Some((first, schedule)) = task.next_run.zip(task.outline.schedule) else { continue };
        let (times, queued) = (schedule.times()?, app.store.queued_runs(task.id)?.len());
        let latest = times.latest(now).unwrap_or(first).max(first);
        let (due, passed): (Vec<Timestamp>, _) = match schedule.missed {
            // Times for which the queue has no room stay due.
            Missed::All => {
                let all = [first].into_iter().chain(times.after(first)).take_while(|time| *time <= now);
                let due: Vec<_> = all.take(MAX_QUEUED.saturating_sub(queued)).collect();
                let Some(&last) = due.last() else { continue };
                (due, last)
            }
            Missed::Latest => {
                app.store.unqueue(task.id, Some(Trigger::Schedule))?;
                (vec![latest], latest)
            }
            Missed::Skip if queued > 0 || is_running(task.id) || now.duration_since(latest) > ON_TIME => {
                (Vec::new(), latest)
            }
            Missed::Skip => (vec![latest], latest),
        };
        // A crash between the two queues a time twice, and the ledger then passes over the second.
        app.store.enqueue(
            &mut due.into_iter().map(|time| Run::new(task.id, Trigger::Schedule, Some(time))).collect::<Vec<_>>(),
        )?;
        app.store.set_next_run(task.id, times.after(passed).next())?;
    }
    Ok(())
}
