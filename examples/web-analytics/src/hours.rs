//! Visits and distinct users in each hour, by the log's own times.
//!
//! ```text
//! visits --by a share of the users--> hourly windows --> hours
//! ```

use std::collections::BTreeMap;
use std::time::Duration;

use rainband::aggregate::{count, count_distinct};
use rainband::{
    Bolt, Collected, Failure, Map, PerKey, Stream, Task, Time, Windowed, Windows, key_hash,
};
use serde::{Deserialize, Serialize};

use crate::visit::Visit;

/// Logs may come in any order, also from one run to the next, so no hour is ever final.
pub const LAG: Duration = Duration::MAX;
const HOUR: Duration = Duration::from_secs(3600);
/// The users are split into shares, which tasks can count apart and whose counts add up.
const SHARES: u64 = 16;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Hour {
    pub visits: u64,
    pub users: u64,
}

/// What each share has in each hour.
pub struct Hours(Collected<(Time, Hour)>);

impl Hours {
    pub fn count(visits: Stream<'_, Visit>) -> Self {
        let hours = visits
            .fields_with(|visit| key_hash(&visit.user) % SHARES)
            .window(Windows::tumbling(HOUR), |visit| visit.time)
            .revise(true)
            .aggregate(
                "hourly",
                (count(), count_distinct(|visit: &Visit| visit.user.clone())),
            )
            .key_by(|window| &window.key)
            .then("hours", Latest);
        Self(hours.collect("hour-report"))
    }

    pub fn take(&self) -> BTreeMap<Time, Hour> {
        let mut hours = BTreeMap::<_, Hour>::new();
        for (start, share) in self.0.take() {
            let hour = hours.entry(start).or_default();
            hour.visits += share.visits;
            hour.users += share.users;
        }
        hours
    }
}

/// Keeps each window's latest result, as a run that resumes emits only those that it changes.
struct Latest;

impl Bolt for Latest {
    type In = Windowed<u64, (u64, u64)>;
    type Out = (Time, Hour);
    type State = PerKey<u64, Map<Time, Hour>>;

    fn execute(&self, window: &Self::In, task: &mut Task<Self>) -> Result<(), Failure> {
        let (visits, users) = window.value;
        task.state
            .value()
            .insert(window.start, Hour { visits, users });
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        for (&start, &hour) in task.state.iter().flat_map(|(_, hours)| hours.iter()) {
            task.out.emit((start, hour));
        }
        Ok(())
    }
}
