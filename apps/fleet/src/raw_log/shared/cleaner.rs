//! The thread that cleans a shared log. One process is elected to have it.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use fleet_logs::{Limits, Log, clean};
use rainband::Failure;

use super::locate;
use crate::home::Home;
use crate::raw_log::Retention;
use crate::time::now;

const ROUND_EVERY: Duration = Duration::from_secs(10);
/// So it warns about once a minute, and tidies every five.
const ROUNDS_FOR_A_WARNING: u64 = 6;
const ROUNDS_FOR_TIDYING: u64 = 30;

/// Runs until it is dropped, and then ends its round, which is safe beside its successor's.
pub struct Cleaner {
    _stop: Sender<()>,
}

impl Cleaner {
    /// A log in the data directory is cleaned by its writer, so for that it does nothing.
    pub fn start(home: &Home, retention: Retention) -> Result<Self> {
        let (_stop, stopped) = channel();
        if home.raw_log.is_some() {
            let log = locate(home)?.log();
            let rounds = move || {
                for number in 0.. {
                    if let Err(cause) = round(&*log, retention, number) {
                        log::warn!("the raw log cannot be cleaned: {cause}");
                    }
                    if stopped.recv_timeout(ROUND_EVERY) != Err(RecvTimeoutError::Timeout) {
                        break;
                    }
                }
            };
            (std::thread::Builder::new().name("raw-cleaner".into())).spawn(rounds)?;
        }
        Ok(Self { _stop })
    }
}

fn round(log: &dyn Log, Retention { age, size }: Retention, number: u64) -> Result<(), Failure> {
    let left = ByteSize(clean(log, Limits { age, bytes: size.0 }, now())?);
    if left > size && number.is_multiple_of(ROUNDS_FOR_A_WARNING) {
        log::warn!(
            "the raw log has {left} that is not processed, over its limit of {size}. It is all \
             kept: see whether the topology runs, and keeps up"
        );
    }
    match number.is_multiple_of(ROUNDS_FOR_TIDYING) {
        true => log.tidy(),
        false => Ok(()),
    }
}
