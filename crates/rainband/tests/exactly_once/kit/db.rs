//! A database that outlives a run, and that a test can watch and break.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use rainband::{Commit, Failure, Head, Sink, Transaction};

use super::{Outcome, retry_if};
use crate::support::*;

/// A call to a [`Db`], with its transaction's id and attempt.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    Begin(u64, u32),
    Update(u64, u32, Vec<u32>),
    Prepare(u64, u32),
    Commit(u64),
    /// The end of `commit`, when the rows are stored. To fail here is to lose the answer.
    Stored(u64),
}

type Intercept = Arc<dyn Fn(&Call) -> Outcome + Send + Sync>;

/// A durable sink. It stores whatever it is told to commit, even twice.
#[derive(Default)]
pub struct Db {
    pub calls: Log<Call>,
    /// A row that it refuses at the commit.
    pub refused: Mutex<Option<u32>>,
    commits: Mutex<Vec<(Head, Vec<u32>)>>,
    intercept: Mutex<Option<Intercept>>,
}

pub fn db() -> &'static Db {
    shared()
}

impl Db {
    /// Runs `intercept` first in each call, in place of any earlier one.
    pub fn on(&self, intercept: impl Fn(&Call) -> Outcome + Send + Sync + 'static) -> &Self {
        *self.intercept.lock().unwrap() = Some(Arc::new(intercept));
        self
    }

    /// Answers `Retry` to the calls that are chosen.
    pub fn down_if(&self, is_down: impl Fn(&Call) -> bool + Send + Sync + 'static) -> &Self {
        self.on(move |call| retry_if(is_down(call)))
    }

    /// Answers `Retry` to this call, the first time.
    pub fn down_once(&self, at: Call) -> &Self {
        let times = Counter::default();
        self.down_if(move |call| *call == at && times.bump() == 1)
    }

    /// The id and the sorted rows of each commit.
    pub fn commits(&self) -> Vec<(u64, Vec<u32>)> {
        let commits = self.commits.lock().unwrap();
        let commit = |(head, rows): &(Head, Vec<u32>)| (head.transaction, sorted(rows.clone()));
        commits.iter().map(commit).collect()
    }

    pub fn ids(&self) -> Vec<u64> {
        self.commits().into_iter().map(|(id, _)| id).collect()
    }

    pub fn rows(&self) -> Vec<u32> {
        sorted(self.commits().into_iter().flat_map(|(_, rows)| rows))
    }

    /// Takes the calls, and returns the sorted tuples of each attempt.
    pub fn attempts(&self) -> BTreeMap<(u64, u32), Vec<u32>> {
        let mut attempts = BTreeMap::<_, Vec<_>>::new();
        for call in self.calls.take() {
            if let Call::Update(id, attempt, tuples) = call {
                attempts.entry((id, attempt)).or_default().extend(tuples);
            }
        }
        attempts.values_mut().for_each(|tuples| tuples.sort());
        attempts
    }

    fn hear(&self, call: Call) -> Outcome {
        self.calls.push(call.clone());
        let intercept = self.intercept.lock().unwrap().clone();
        intercept.map_or(Ok(()), |intercept| intercept(&call))
    }
}

impl Sink for &'static Db {
    type In = u32;
    type Batch = (Transaction, Vec<u32>);
    type Prepared = Vec<u32>;

    fn begin(&self, of: Transaction, _: usize) -> Result<Self::Batch, Failure> {
        self.hear(Call::Begin(of.id, of.attempt))?;
        Ok((of, Vec::new()))
    }

    fn update(&self, (of, rows): &mut Self::Batch, tuples: &[u32]) -> Outcome {
        self.hear(Call::Update(of.id, of.attempt, tuples.into()))?;
        rows.extend(tuples);
        Ok(())
    }

    fn prepare(&self, (of, rows): Self::Batch) -> Result<Vec<u32>, Failure> {
        self.hear(Call::Prepare(of.id, of.attempt)).map(|()| rows)
    }

    fn commit(&self, mut rows: Vec<u32>, commit: &Commit<'_>) -> Outcome {
        let refused = *self.refused.lock().unwrap();
        for row in rows.extract_if(.., |row| Some(*row) == refused) {
            commit.reject(&row, "refused")?;
        }
        self.hear(Call::Commit(commit.head().transaction))?;
        self.commits.lock().unwrap().push((commit.head(), rows));
        self.hear(Call::Stored(commit.head().transaction))
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        let commits = self.commits.lock().unwrap();
        let last = BTreeMap::from_iter(commits.iter().map(|(head, _)| (head.writer, *head)));
        Ok(last.into_values().collect())
    }
}
