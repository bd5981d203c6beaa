//! Removes old segments. It remembers nothing: it goes by the files and by what is committed.

use std::io;
use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use clap::Args;
use rainband::kit::journal::Journal;

const LARGEST_SEGMENT: u64 = 64 << 20;

/// How much of the raw log is kept.
#[derive(Clone, Copy, Args)]
#[command(about = None, long_about = None)]
pub struct Retention {
    /// How long devices' messages are kept as they came, once they are processed
    #[arg(long = "raw-retention", value_name = "TIME", default_value = "7d", value_parser = humantime::parse_duration)]
    pub age: Duration,
    /// Beyond this size they go sooner. If a data directory has so much that is not processed, devices have to wait
    #[arg(long = "raw-limit", value_name = "SIZE", default_value = "10GiB")]
    pub size: ByteSize,
}

impl Retention {
    /// For a process that does not know what the service is set to.
    pub const KEEP_ALL: Self = Self {
        age: Duration::MAX,
        size: ByteSize(u64::MAX),
    };

    pub(super) fn segment_bytes(&self) -> u64 {
        (self.size.0 / 8).clamp(1, LARGEST_SEGMENT)
    }

    pub(super) fn clean(
        &self,
        journal: &mut Journal,
        committed: u64,
        now: SystemTime,
    ) -> io::Result<()> {
        let mut through = journal.start();
        for segment in journal.segments() {
            let (end, changed) = segment?;
            let is_old = now.duration_since(changed).is_ok_and(|age| age > self.age);
            if end > committed || !is_old && journal.end() - through <= self.size.0 {
                break;
            }
            through = end;
        }
        // On a full disk a new segment can be made only once the others have gone.
        journal.trim(through)?;
        if through == journal.end() {
            journal.roll()?;
        }
        journal.trim(through)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// Of ten segments of 1,000 bytes each.
    fn start_after_cleaning(age: Duration, size: u64, committed: u64, later: Duration) -> u64 {
        let directory = tempfile::tempdir().unwrap();
        let mut journal = Journal::open(directory.path(), 1).unwrap();
        (0..10).for_each(|_| journal.append(&[0; 980]).unwrap());
        let retention = Retention {
            age,
            size: ByteSize(size),
        };
        retention
            .clean(&mut journal, committed, SystemTime::now() + later)
            .unwrap();
        journal.start()
    }

    #[test]
    fn only_what_is_both_committed_and_old_goes() {
        assert_eq!(
            start_after_cleaning(HOUR, 1 << 30, 10_000, Duration::ZERO),
            0
        );
        assert_eq!(start_after_cleaning(HOUR, 1 << 30, 4000, 2 * HOUR), 4000);
        assert_eq!(
            start_after_cleaning(HOUR, 1 << 30, 10_000, 2 * HOUR),
            10_000
        );
    }

    #[test]
    fn over_the_limit_what_is_committed_goes_sooner() {
        assert_eq!(
            start_after_cleaning(HOUR, 3500, 10_000, Duration::ZERO),
            7000
        );
        assert_eq!(start_after_cleaning(HOUR, 3500, 2000, Duration::ZERO), 2000);
    }
}
