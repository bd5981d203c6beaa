use std::io::{Write, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Resource, Rlimit, setrlimit};

/// A round that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_MEMORY: u64 = 2 << 30;

/// Runs `short` rounds, each with its number as the seed. A round returns whether its mutant was
/// accepted.
///
/// `RAINBAND_FUZZ_SECONDS` makes it go on for that long, under a limit of memory, and
/// `RAINBAND_FUZZ_FIRST` is the first round's number.
pub fn rounds(short: u64, round: impl Fn(&mut Rng) -> bool + Sync) {
    let variable = |name| Some(std::env::var(name).ok()?.parse::<u64>().unwrap());
    let long = variable("RAINBAND_FUZZ_SECONDS").map(Duration::from_secs);
    if long.is_some() {
        let (current, maximum) = (Some(MOST_MEMORY), Some(MOST_MEMORY));
        setrlimit(Resource::Data, Rlimit { current, maximum }).unwrap();
    }
    let first = variable("RAINBAND_FUZZ_FIRST").unwrap_or(0);
    let (started, mut done, mut accepted) = (Instant::now(), 0, 0);
    while long.map_or(done < short, |long| started.elapsed() < long) {
        accepted += u64::from(watch(first + done, &round));
        done += 1;
    }
    println!("{done} rounds, of which {accepted} were accepted");
}

/// On a thread of its own, whose name a panic or an overflow of its stack shows.
fn watch(seed: u64, round: &(impl Fn(&mut Rng) -> bool + Sync)) -> bool {
    let (sender, outcome) = channel();
    thread::scope(|scope| {
        let named = thread::Builder::new().name(format!("round {seed}"));
        let run = move || sender.send(round(&mut Rng::with_seed(seed)));
        named.spawn_scoped(scope, run).unwrap();
        match outcome.recv_timeout(PATIENCE) {
            Ok(is_accepted) => is_accepted,
            Err(RecvTimeoutError::Disconnected) => panic!("round {seed} failed"),
            Err(RecvTimeoutError::Timeout) => {
                // What `eprintln` prints is kept back until the test ends.
                _ = writeln!(stderr(), "round {seed} hangs");
                std::process::abort()
            }
        }
    })
}
