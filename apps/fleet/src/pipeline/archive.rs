//! A task's way to the history, and its share of time for going back over it.

use std::time::{Duration, Instant};

use anyhow::Result;
use rainband::Output;

use crate::database::is_away;
use crate::home::Home;
use crate::master::Id;
use crate::records::History;
use crate::time::{MINUTE, Millis, SECOND};

/// So much work may be done at a stretch, before the task rests for as long.
const BURST: Duration = Duration::from_millis(20);
/// About how long a transaction takes to reach the database.
pub const COMMIT_TIME: Millis = 50;

/// Work on the past takes half of a task's time at most, so that the present never waits long.
#[derive(Default)]
pub struct Archive {
    history: Option<History>,
    rests_until: Option<Instant>,
    usual_cost: Duration,
    /// The last time that has been given to work that has to wait.
    queue_end: Option<Instant>,
}

impl Archive {
    /// Does `work` if a company's history has all up to a transaction, and there is time. If not, or if
    /// it fails, says how long to wait before trying again.
    pub fn consult<R, T: rainband::Tuple>(
        &mut self,
        home: &Home,
        company: Id,
        transaction: u64,
        out: &mut Output<T>,
        work: impl FnOnce(&History) -> Result<R>,
    ) -> Result<R, Millis> {
        let now = Instant::now();
        if let Some(rested) = self.rests_until.filter(|&rested| rested > now + BURST) {
            let turn = self.queue_end.map_or(rested, |end| end.max(rested)) + 2 * self.usual_cost;
            self.queue_end = Some(turn);
            return Err((turn - now).as_millis() as Millis);
        }
        let attempt = || {
            let history = self
                .history
                .take()
                .map_or_else(|| History::open(home), Ok)?;
            let result = history.of(company)?.after_transaction(transaction, work)?;
            self.history = Some(history);
            anyhow::Ok(result)
        };
        let result = attempt();
        let cost = now.elapsed();
        self.rests_until = Some(self.rests_until.map_or(now, |rested| rested.max(now)) + 2 * cost);
        self.usual_cost = (7 * self.usual_cost + cost) / 8;
        let trouble = result
            .as_ref()
            .err()
            .map(|error| format!("the records cannot be read: {error:#}"));
        out.set_trouble(trouble.as_deref());
        let pause = |error| if is_away(&error) { SECOND } else { MINUTE };
        result.map_err(pause)?.ok_or(COMMIT_TIME)
    }
}
