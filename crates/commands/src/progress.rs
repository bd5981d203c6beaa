//! Shows how far a run is.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, ProgressBar, ProgressStyle};
use rainband_core::{Error, Headway, Running, Summary};

/// Without a terminal, the log says how far it is at this period.
const LOG_EVERY: Duration = Duration::from_secs(10);
/// A short run shows nothing.
const BAR_AFTER: Duration = Duration::from_millis(300);

/// Waits for a run, and stops it when `limit` has passed. If its sources can tell how far they
/// are, standard error shows that: as a bar on a terminal, and else in the log.
pub fn wait_with_progress(running: Running, limit: Option<Duration>) -> Result<Summary, Error> {
    let (started, mut next_log, mut bar) = (Instant::now(), LOG_EVERY, None);
    let has_terminal = io::stderr().is_terminal();
    let result = running.wait_with(|run| {
        let elapsed = started.elapsed();
        if limit.is_some_and(|limit| elapsed >= limit) && !run.was_stopped() {
            run.stop();
        }
        let Some(Headway { read, total }) = run.headway() else {
            return;
        };
        if has_terminal && elapsed >= BAR_AFTER {
            bar.get_or_insert_with(|| new_bar(total)).set_position(read);
        } else if elapsed >= next_log {
            next_log = elapsed + LOG_EVERY;
            let of_total =
                total.map_or(String::new(), |total| format!(" of {}", HumanBytes(total)));
            log::info!("read {}{of_total}", HumanBytes(read));
        }
    });
    bar.iter().for_each(ProgressBar::finish_and_clear);
    result
}

fn new_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (
            ProgressBar::new(total),
            "{wide_bar} {bytes} of {total_bytes}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{bytes} read, {bytes_per_sec}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("a valid template"))
}
