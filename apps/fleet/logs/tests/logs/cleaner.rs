//! The policy, on a log that would remove whatever it is told to.

use std::time::Duration;

use fleet_logs::{Limits, Log, Millis, Shard, Writer, clean};
use parking_lot::Mutex;
use rainband::Failure;

const NOW: Millis = 1_000_000;

/// For each shard, the times of its entries, of a byte each, and of the first that is unprocessed.
struct Trusting(Mutex<Vec<(Vec<Millis>, Option<Millis>)>>);

impl Log for Trusting {
    fn writer(&self) -> Result<Box<dyn Writer>, Failure> {
        Err(Failure::stop("the cleaner must not write"))
    }

    fn shards(&self) -> Result<Vec<Shard>, Failure> {
        let shards = self.0.lock();
        let shards = shards.iter().enumerate();
        let described = shards.map(|(at, (times, unprocessed))| Shard {
            name: at.to_string(),
            bytes: times.len() as u64,
            oldest: times.first().copied(),
            unprocessed: *unprocessed,
        });
        Ok(described.collect())
    }

    fn remove_before(&self, shard: &str, time: Millis) -> Result<(), Failure> {
        let (times, _) = &mut self.0.lock()[shard.parse::<usize>().unwrap()];
        times.retain(|&it| it >= time);
        Ok(())
    }
}

/// What is left of each shard, which all have these times.
fn left(times: &[Millis], unprocessed: &[Option<Millis>], age: Duration, bytes: u64) -> Vec<usize> {
    let shards = unprocessed.iter().map(|&it| (times.to_vec(), it));
    let log = Trusting(Mutex::new(shards.collect()));
    let size = clean(&log, Limits { age, bytes }, NOW).unwrap();
    let left = Vec::from_iter(log.0.lock().iter().map(|(times, _)| times.len()));
    assert_eq!(size, left.iter().sum::<usize>() as u64);
    left
}

fn each_second() -> Vec<Millis> {
    (0..NOW).step_by(1000).collect()
}

#[test]
fn each_shard_loses_what_is_both_old_and_processed() {
    let (times, unprocessed) = (each_second(), [None, Some(950_000), Some(300_000), Some(0)]);
    let age = Duration::from_secs(100);
    assert_eq!(left(&times, &unprocessed, age, 1900), [100, 100, 700, 1000]);
    assert_eq!(left(&times, &unprocessed, Duration::MAX, 4000), [1000; 4]);
}

#[test]
fn over_the_limit_the_oldest_goes_sooner_and_little_more_than_must() {
    let in_a_burst = Vec::from_iter((0..1000).map(|n| n * 100));
    let lately = Vec::from_iter((0..1000).map(|n| if n == 0 { 0 } else { 900_000 + n * 100 }));
    for times in [each_second(), in_a_burst, lately] {
        for limit in [900, 500] {
            let left = left(&times, &[None], Duration::MAX, limit as u64)[0];
            assert!(
                (limit * 7 / 10..=limit).contains(&left),
                "{left} of {limit}"
            );
        }
    }
}

#[test]
fn what_is_unprocessed_stays_even_over_the_limit() {
    let unprocessed = [None, Some(600_000), Some(0)];
    let left = left(&each_second(), &unprocessed, Duration::MAX, 10);
    assert_eq!(left, [0, 400, 1000]);
}
