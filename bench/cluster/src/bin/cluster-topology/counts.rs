//! Running counts of many keys, into a sink that notes each commit.

use std::time::{Duration, Instant};

use rainband::{
    Commit, Failure, Head, Locality, Next, Records, Sink, Source, Topology, Transaction,
};
use rainband_cluster_bench::{Event, Journal, TASKS};
use workloads::Totals;

/// Records a second, over all partitions.
pub const RATE: f64 = 100_000.0;

pub fn build(t: &Topology, journal: Journal, keys: u64, rate: f64) {
    let source = Rounds {
        journal: journal.clone(),
        keys_each: keys / TASKS as u64,
        rate_each: rate / TASKS as f64,
    };
    t.source("keys", source)
        .parallelism(TASKS)
        .key_by(|key| key)
        .count("count")
        .parallelism(TASKS)
        .sink("commits", Commits(journal));
}

/// Each partition goes round keys of its own: once at top speed, and then at a steady rate.
struct Rounds {
    journal: Journal,
    keys_each: u64,
    rate_each: f64,
}

struct Reader {
    partition: u64,
    next: u64,
    opened: Instant,
    paced_from: u64,
}

impl Source for Rounds {
    type Out = u64;
    type Partition = usize;
    type Position = u64;
    type Reader = Reader;

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok((0..TASKS).collect())
    }

    fn open(&self, &partition: &usize, from: Option<u64>) -> Result<Reader, Failure> {
        let next = from.unwrap_or(0);
        Ok(Reader {
            partition: partition as u64,
            next,
            opened: Instant::now(),
            paced_from: next.max(self.keys_each),
        })
    }

    fn read(&self, reader: &mut Reader, records: &mut Records<u64>) -> Result<Next, Failure> {
        let paced = reader.opened.elapsed().as_secs_f64() * self.rate_each;
        while reader.next < reader.paced_from + paced as u64 {
            if records.is_full() {
                return Ok(Next::More);
            }
            records.push(reader.partition * self.keys_each + reader.next % self.keys_each);
            reader.next += 1;
        }
        Ok(Next::After(Duration::from_millis(1)))
    }

    fn position(&self, reader: &Reader) -> u64 {
        reader.next
    }

    fn committed(&self, &partition: &usize, records: u64) {
        self.journal.note(Event::Position { partition, records });
    }
}

struct Commits(Journal);

impl Sink for Commits {
    type In = (u64, u64);
    type Batch = Totals;
    type Prepared = Totals;

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }

    fn begin(&self, _: Transaction, _: usize) -> Result<Totals, Failure> {
        Ok(Totals::default())
    }

    fn update(&self, totals: &mut Totals, counts: &[(u64, u64)]) -> Result<(), Failure> {
        let sum = counts.iter().map(|(_, count)| count).sum();
        *totals = totals.plus(counts.len() as u64, sum);
        Ok(())
    }

    fn prepare(&self, totals: Totals) -> Result<Totals, Failure> {
        Ok(totals)
    }

    fn commit(&self, totals: Totals, commit: &Commit<'_>) -> Result<(), Failure> {
        self.0.note(Event::Commit {
            transaction: commit.head().transaction,
            writer: commit.head().writer,
            totals,
        });
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    /// The journal's reader leaves out the commits that a crash repeats.
    fn keeps_heads(&self) -> bool {
        false
    }
}
