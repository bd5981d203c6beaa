//! The bolts, and how they are joined.
//!
//! ```text
//! visits --shuffle--> total --by user--> users
//!                           \-by page--> pages
//! ```

use rainband::{Bolt, Collected, Failure, PerKey, PerTask, Stream, StreamId, Task, Text};

use crate::visit::Visit;

/// What the bolts emit when they close.
pub struct Results {
    pub totals: Collected<u64>,
    pub users: Collected<(Text, u64)>,
    pub pages: Collected<(Text, u64)>,
}

/// `fail_rate` is the share of its tuples that the per-user bolt fails.
pub fn count(visits: Stream<'_, Visit>, fail_rate: f64) -> Results {
    let t = visits.topology();
    let total = t
        .bolt("total", Total)
        .parallelism(2)
        .input(visits.shuffle());
    let users = t
        .bolt("users", Count { fail_rate })
        .parallelism(2)
        .input(total.fields(|v| &v.user));
    let pages = t
        .bolt("pages", Count { fail_rate: 0.0 })
        .parallelism(2)
        .input(total.fields(|v| &v.page));
    Results {
        totals: total.stream(TOTALS).collect("total-report"),
        users: users.collect("user-report"),
        pages: pages.collect("page-report"),
    }
}

const TOTALS: StreamId<u64> = StreamId::new("totals");

/// Counts visits and passes them on.
struct Total;

impl Bolt for Total {
    type In = Visit;
    type Out = Visit;
    type State = PerTask<u64>;

    fn execute(&self, visit: &Visit, task: &mut Task<Self>) -> Result<(), Failure> {
        *task.state += 1;
        task.out.emit(visit.clone());
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.out.emit_to(TOTALS, *task.state);
        Ok(())
    }
}

/// Counts visits by whichever field its input is grouped by.
struct Count {
    fail_rate: f64,
}

impl Bolt for Count {
    type In = Visit;
    type Out = (Text, u64);
    type State = PerKey<Text, u64>;

    fn execute(&self, _: &Visit, task: &mut Task<Self>) -> Result<(), Failure> {
        // It fails before it counts, so a replay is this visit's first count.
        if self.fail_rate > 0.0 && fastrand::f64() < self.fail_rate {
            return Err(Failure::retry("failed on purpose, for --fail-rate"));
        }
        *task.state.value() += 1;
        Ok(())
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        for (key, &count) in task.state.iter() {
            task.out.emit((key.clone(), count));
        }
        Ok(())
    }
}
