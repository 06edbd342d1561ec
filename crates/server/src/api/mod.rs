//! The REST API, which is all that the console uses.

mod accounts;
mod browse;
mod clusters;
mod connections;
mod metadata;
mod operate;
mod status;
mod tasks;

use crate::App;
use crate::http::Routes;
use crate::problem::{Problem, Reply};
use crate::task::Listed;

pub fn routes() -> Routes {
    let mut routes = Routes::new();
    for add in [
        accounts::add,
        connections::add,
        browse::add,
        metadata::add,
        tasks::add,
        operate::add,
        status::add,
        clusters::add,
    ] {
        add(&mut routes);
    }
    routes
}

fn refuse_if_used(app: &App, uses: impl Fn(&Listed) -> Reply<bool>) -> Reply<()> {
    app.store.tasks()?.iter().try_for_each(|task| match uses(task)? {
        true => Err(Problem::conflict(format!("the task {} uses it", task.name))),
        false => Ok(()),
    })
}
