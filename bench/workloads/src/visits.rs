//! W2, page visits.

use serde::{Deserialize, Serialize};

use crate::random::{Keys, SplitMix64};
use crate::tally::Totals;

const PAGES: usize = 1_000;
const USERS: usize = 1_000_000;

/// The tuple that goes, whole, down both branches.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit<S> {
    pub url: S,
    pub user: u64,
}

/// One source task's endless visits.
pub struct Visits<S> {
    /// The task's own copy, so that sources do not contend for reference counts.
    urls: Vec<S>,
    draws: Draws,
}

impl<S: Clone + for<'a> From<&'a str>> Visits<S> {
    pub fn new(keys: Keys, task: usize) -> Self {
        let urls = (0..PAGES).map(|page| S::from(&format!("https://example.com/page/{page}")));
        Self {
            urls: urls.collect(),
            draws: Draws::new(keys, task),
        }
    }

    #[inline]
    pub fn next_visit(&mut self) -> Visit<S> {
        let (page, user) = self.draws.page_and_user();
        Visit {
            url: self.urls[page].clone(),
            user: user as u64,
        }
    }
}

struct Draws {
    random: SplitMix64,
    keys: Keys,
}

impl Draws {
    fn new(keys: Keys, task: usize) -> Self {
        let random = SplitMix64(2 + task as u64);
        Self { random, keys }
    }

    #[inline]
    fn page_and_user(&mut self) -> (usize, usize) {
        let page = self.random.key(self.keys, PAGES);
        (page, self.random.key(self.keys, USERS))
    }
}

pub(crate) fn expected(keys: Keys, emitted_by_task: &[u64]) -> Totals {
    let mut by_page = vec![0; PAGES];
    let mut by_user = vec![0; USERS];
    for (task, &emitted) in emitted_by_task.iter().enumerate() {
        let mut draws = Draws::new(keys, task);
        for _ in 0..emitted {
            let (page, user) = draws.page_and_user();
            by_page[page] += 1;
            by_user[user] += 1;
        }
    }
    Totals::of_running_counts(by_page.into_iter().chain(by_user))
}
