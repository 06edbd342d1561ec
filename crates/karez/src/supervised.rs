//! A process that another one has started. Its order comes as a line on standard input, so no password is in a process
//! list. A further line asks for a stop, and the end of the input means that the other process has died.

use std::sync::{Mutex, PoisonError};

use karez_core::{Code, Error, Result, from_json};
use karez_engine::Stop;
use serde::de::DeserializeOwned;

static LAST_ACT: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

/// For work that would outlive this process.
pub fn when_orphaned(act: impl FnOnce() + Send + 'static) {
    *LAST_ACT.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(act));
}

pub fn read_order<T: DeserializeOwned>(stop: &Stop) -> Result<T> {
    let (mut order, stop) = (String::new(), stop.clone());
    std::io::stdin().read_line(&mut order).map_err(|error| Error::new(Code::Worker, error.to_string()))?;
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|_| stop.request());
        LAST_ACT.lock().unwrap_or_else(PoisonError::into_inner).take().into_iter().for_each(|act| act());
        std::process::exit(1);
    });
    from_json(&order)
}
