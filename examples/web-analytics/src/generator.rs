//! A source of made-up visits, for when there is no log to hand.

use std::time::{Duration, Instant, SystemTime};

use fastrand::Rng;
use rainband::{Failure, Next, Records, Source, Text};

use crate::visit::Visit;

const SECTIONS: [&str; 5] = ["news", "shop", "blog", "docs", "help"];

pub struct Generator {
    pages: Vec<Text>,
    users: Vec<Text>,
    started: Instant,
    runs_for: Duration,
}

impl Generator {
    pub fn new(runs_for: Duration) -> Self {
        let page = |n: usize| {
            format!(
                "/{}/{}",
                SECTIONS[n % SECTIONS.len()],
                n / SECTIONS.len() + 1
            )
        };
        // This range of addresses is set aside for benchmarks.
        let user = |n: usize| format!("198.18.{}.{}", n / 250, n % 250 + 1);
        Self {
            pages: (0..500).map(page).map(Text::from).collect(),
            users: (0..10_000).map(user).map(Text::from).collect(),
            started: Instant::now(),
            runs_for,
        }
    }
}

/// Favours the first items, as real traffic does.
fn pick(items: &[Text], rng: &mut Rng) -> Text {
    items[(rng.f64().powi(3) * items.len() as f64) as usize].clone()
}

/// Each partition is a series of random numbers, and its position is the generator's seed.
impl Source for Generator {
    type Out = Visit;
    type Partition = u64;
    type Position = u64;
    type Reader = Rng;

    fn partitions(&self) -> Result<Vec<u64>, Failure> {
        Ok(vec![1, 2])
    }

    fn open(&self, &first_seed: &u64, from: Option<u64>) -> Result<Rng, Failure> {
        Ok(Rng::with_seed(from.unwrap_or(first_seed)))
    }

    fn read(&self, rng: &mut Rng, records: &mut Records<Visit>) -> Result<Next, Failure> {
        let time = SystemTime::now().into();
        while !records.is_full() {
            let (user, page) = (pick(&self.users, rng), pick(&self.pages, rng));
            records.push(Visit { user, page, time });
        }
        Ok(if self.started.elapsed() < self.runs_for {
            Next::More
        } else {
            Next::Done
        })
    }

    fn position(&self, rng: &Rng) -> u64 {
        rng.get_seed()
    }

    fn is_finite(&self) -> bool {
        true
    }
}
