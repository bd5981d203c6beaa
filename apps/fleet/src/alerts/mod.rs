//! Tells subscribers of violations, by webhook and by mail. It knows the rest of the service only by
//! its databases.
//!
//! One thread reads and writes those. Each message has a thread of its own while it is under way.

mod batch;
mod digest;
mod lanes;
mod letter;
mod parcel;
mod runner;

use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use anyhow::Result;
pub use parcel::{Couriers, Message};
use runner::Runner;

use crate::home::Home;

/// They go out until this is dropped. Two at once would each send everything.
pub struct Alerts {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Alerts {
    /// Mail has links if there is a public URL, which has no slash at its end.
    pub fn start(home: &Home, couriers: Couriers, public_url: Option<String>) -> Result<Self> {
        let runner = Runner::open(home, couriers, public_url)?;
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("alerts".into());
        let thread = Some(thread.spawn(move || runner.run(&stopped))?);
        Ok(Self { stop, thread })
    }
}

impl Drop for Alerts {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}
