//! The simulated job, which has every kind of state, and components that fail.
//!
//! ```text
//! input --shuffle--> total --by key--> windows --by key--> dice --by key--> database
//! ```

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::model::{Record, Row, WINDOW};
use super::world::{Life, chance};
use crate::clock::{from_millis, millis};
use crate::{
    Bolt, Collected, Commit, Failure, Head, List, Map, Next, PerKey, PerTask, Records, Sink,
    Source, StreamId, Task, Topology, Transaction,
};

const TOTALS: StreamId<usize> = StreamId::new("totals");

/// Each process gets its own settings, and now and then its own parallelism.
pub(super) fn topology(life: &Arc<Life>) -> (Topology, Collected<usize>) {
    let (t, rescales) = (Topology::new(), chance(3));
    t.threads(1).memory_budget(u64::MAX).reject_limit(1.0);
    t.transactions_in_flight(fastrand::usize(1..5))
        .transaction_length(Duration::from_millis(fastrand::u64(1..30)));
    let mut settings = t.settings.borrow_mut();
    (settings.dead_letters, settings.least_sweep_bytes) = (None, 1 << fastrand::u32(..9));
    drop(settings);

    let tasks = || if rescales { fastrand::usize(1..5) } else { 2 };
    let input = t
        .source("input", Input(life.clone(), fastrand::bool()))
        .parallelism(tasks());
    let total = t
        .bolt("total", Total(life.clone()))
        .parallelism(tasks())
        .input(input.shuffle());
    let total = total.merge_tasks(|total: &mut usize, other| *total += other);
    let windows = t
        .bolt("windows", Windows(life.clone()))
        .parallelism(tasks())
        .input(total.fields(|r| &r.key));
    let dice = t
        .bolt("dice", Dice(life.clone()))
        .parallelism(tasks())
        .input(windows.fields(|row| &row.key));
    t.sink("database", Database(life.clone()))
        .parallelism(tasks())
        .input(dice.fields(|row| &row.key));
    let totals = total.stream(TOTALS).collect("totals");
    (t, totals)
}

impl Life {
    fn may_fail(&self, times: u32) -> Result<(), Failure> {
        match self.world.fault(times) {
            true => Err(Failure::retry("a passing fault")),
            false => Ok(()),
        }
    }

    fn may_fail_or_panic(&self, id: u32) -> Result<(), Failure> {
        if self.world.fault(200) && self.world.panicked.lock().insert(id) {
            std::panic::resume_unwind(Box::new("a passing panic"));
        }
        self.may_fail(100)
    }
}

/// With whether its replays are exact.
struct Input(Arc<Life>, bool);

impl Source for Input {
    type Out = Record;
    type Partition = usize;
    type Position = usize;
    type Reader = (usize, usize);

    fn partitions(&self) -> Result<Vec<usize>, Failure> {
        Ok((0..self.0.world.input.len()).collect())
    }

    fn open(&self, &partition: &usize, from: Option<usize>) -> Result<(usize, usize), Failure> {
        let (from, deleted) = (from.unwrap_or(0), self.0.world.deleted.lock()[partition]);
        match from >= deleted {
            true => Ok((partition, from)),
            false => Err(Failure::stop(
                "it wants input that it had said was done with",
            )),
        }
    }

    fn read(
        &self,
        (partition, next): &mut (usize, usize),
        records: &mut Records<Record>,
    ) -> Result<Next, Failure> {
        let all = &self.0.world.input[*partition];
        while let Some(&record) = all.get(*next).filter(|_| !records.is_full() && !chance(3)) {
            records.push(record);
            *next += 1;
        }
        self.0.may_fail(50)?;
        Ok(match fastrand::u8(..4) {
            _ if *next == all.len() => Next::Done,
            0 => Next::More,
            1 => Next::Idle,
            _ => Next::After(Duration::from_millis(fastrand::u64(..20))),
        })
    }

    fn position(&self, &(_, next): &(usize, usize)) -> usize {
        next
    }

    fn committed(&self, &partition: &usize, position: usize) {
        let world = &self.0.world;
        if self.0.survives() {
            let (rows, deleted) = (
                &world.database.lock().rows,
                &mut world.deleted.lock()[partition],
            );
            let is_done =
                |record: &Record| record.is_poison || rows.iter().any(|row| row.id == record.id);
            assert!(
                world.input[partition][..position]
                    .iter()
                    .skip(*deleted)
                    .all(is_done),
                "it is not done with"
            );
            *deleted = position.max(*deleted);
        }
    }

    fn is_ready(&self, _: Transaction) -> bool {
        !chance(5)
    }

    fn replays_exactly(&self) -> bool {
        self.1
    }
}

struct Total(Arc<Life>);

impl Bolt for Total {
    type In = Record;
    type Out = Record;
    type State = PerTask<usize>;

    fn execute(&self, record: &Record, task: &mut Task<Self>) -> Result<(), Failure> {
        self.0.may_fail(100)?;
        *task.state += 1;
        task.emit(*record);
        self.0.may_fail_or_panic(record.id)
    }

    fn flush(&self, _: &mut Task<Self>) -> Result<(), Failure> {
        self.0.may_fail(60)
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.out.emit_to(TOTALS, *task.state);
        self.0.may_fail(10)
    }
}

struct Windows(Arc<Life>);

impl Bolt for Windows {
    type In = Record;
    type Out = Row;
    type State = PerKey<u32, List<u32>>;

    fn execute(
        &self,
        &Record { id, key, is_poison }: &Record,
        task: &mut Task<Self>,
    ) -> Result<(), Failure> {
        let (die, window) = (fastrand::u8(..8), task.state.value());
        task.out.emit(Row {
            id,
            key,
            die,
            is_timer: false,
            window: window.to_vec(),
            dice: [].into(),
        });
        window.push(id);
        if window.len() == WINDOW {
            window.drain_front(2).for_each(drop);
        }
        if die == 0 {
            task.state.remove();
        }
        task.state.set_timer(from_millis(id.into()));
        match is_poison {
            true => Err(Failure::reject("poison")),
            false => self.0.may_fail_or_panic(id),
        }
    }

    fn timer(&self, time: SystemTime, task: &mut Task<Self>) -> Result<(), Failure> {
        let (id, key) = (millis(time) as u32, *task.state.key());
        task.emit(Row {
            id,
            key,
            die: 0,
            is_timer: true,
            window: Vec::new(),
            dice: [].into(),
        });
        self.0.may_fail(100)
    }
}

struct Dice(Arc<Life>);

impl Bolt for Dice {
    type In = Row;
    type Out = Row;
    type State = PerKey<u32, Map<u8, u32>>;

    fn execute(&self, row: &Row, task: &mut Task<Self>) -> Result<(), Failure> {
        if row.is_timer {
            task.emit(row.clone());
            return Ok(());
        }
        let dice = task.state.value();
        task.out.emit(Row {
            dice: (**dice).clone(),
            ..row.clone()
        });
        *dice.value(row.die) += 1;
        dice.remove(&(row.die + 1));
        if row.die == 0 {
            task.state.remove();
        }
        self.0.may_fail_or_panic(row.id)
    }
}

struct Database(Arc<Life>);

impl Sink for Database {
    type In = Row;
    type Batch = Vec<Row>;
    type Prepared = Vec<Row>;

    fn begin(&self, _: Transaction, _: usize) -> Result<Vec<Row>, Failure> {
        self.0.may_fail(40).map(|()| Vec::new())
    }

    fn update(&self, batch: &mut Vec<Row>, rows: &[Row]) -> Result<(), Failure> {
        batch.extend_from_slice(rows);
        self.0.may_fail(40)
    }

    fn prepare(&self, batch: Vec<Row>) -> Result<Vec<Row>, Failure> {
        self.0.may_fail(40).map(|()| batch)
    }

    fn commit(&self, rows: Vec<Row>, commit: &Commit<'_>) -> Result<(), Failure> {
        let (life, head) = (&self.0, commit.head());
        life.may_fail(20)?;
        let database = &mut *life.world.database.lock();
        // Only a database that stale processes can reach has to look at its heads itself.
        let stored = database
            .heads
            .get(&head.writer)
            .filter(|_| life.world.has_stale_processes);
        if life.survives() && stored.is_none_or(|stored| stored.transaction < head.transaction) {
            assert!(
                database
                    .heads
                    .values()
                    .all(|other| other.transaction <= head.transaction),
                "it is out of order"
            );
            database.rows.extend(rows);
            database.heads.insert(head.writer, head);
        }
        life.survives();
        life.may_fail(20)
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.0.may_fail(20)?;
        Ok(self
            .0
            .world
            .database
            .lock()
            .heads
            .values()
            .copied()
            .collect())
    }
}
