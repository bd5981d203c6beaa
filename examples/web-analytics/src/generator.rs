//! A spout of made-up visits, for when there is no log to hand.

use std::time::Duration;

use rainband::{Failure, Next, Spout, SpoutOutput, Text};

use crate::visit::Visit;

const RUNS_FOR: Duration = Duration::from_secs(3);
const SECTIONS: [&str; 5] = ["news", "shop", "blog", "docs", "help"];

pub struct Generator {
    pages: Vec<Text>,
    users: Vec<Text>,
    rng: fastrand::Rng,
}

impl Generator {
    pub fn new() -> Self {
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
            rng: fastrand::Rng::new(),
        }
    }
}

/// Favours the first items, as real traffic does.
fn pick(items: &[Text], rng: &mut fastrand::Rng) -> Text {
    items[(rng.f64().powi(3) * items.len() as f64) as usize].clone()
}

impl Spout for Generator {
    type Out = Visit;
    type Id = ();

    fn next(&mut self, out: &mut SpoutOutput<Visit, ()>) -> Result<Next, Failure> {
        for _ in 0..out.room() {
            let user = pick(&self.users, &mut self.rng);
            let page = pick(&self.pages, &mut self.rng);
            out.emit_with_id(Visit { user, page }, ());
        }
        Ok(if out.uptime() < RUNS_FOR {
            Next::More
        } else {
            Next::Done
        })
    }
}
