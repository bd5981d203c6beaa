//! The budget is for the whole process, so this test has one to itself.

use std::time::Duration;

use rainband::testing::{Feed, TestRun};
use rainband::{
    BatchSource, Batches, Bolt, Error, Failure, PerKey, PerTask, Records, Task, Topology,
    Transaction,
};

const BUDGET: u64 = 48 << 20;
const VALUE_BYTES: usize = 16 << 10;

/// Ends at many times the budget, should nothing stop it.
struct Numbers;

impl BatchSource for Numbers {
    type Out = u32;
    type Plan = u32;

    fn plan(&self, _: Transaction, last: Option<&u32>) -> Result<Option<u32>, Failure> {
        Ok(Some(last.map_or(0, |last| last + 32)).filter(|&first| first < 30_000))
    }

    fn emit(&self, _: Transaction, first: &u32, out: &mut Records<u32>) -> Result<(), Failure> {
        (*first..first + 32).for_each(|n| out.push(n));
        Ok(())
    }
}

fn by_input(t: &Topology) {
    let numbers = t.source("numbers", Batches::new(Numbers));
    numbers.key_by(|n| n).count("small");
    numbers
        .key_by(|n| n)
        .stateful("hoard", |&n, text: &mut PerKey<u32, String>, out| {
            text.set("x".repeat(VALUE_BYTES));
            out.emit(n);
            Ok(())
        })
        .key_by(|n| n)
        .count("small too");
}

struct Ticker;

impl Bolt for Ticker {
    type In = u32;
    type Out = ();
    type State = PerTask<Vec<String>>;

    fn execute(&self, _: &u32, _: &mut Task<Self>) -> Result<(), Failure> {
        Ok(())
    }

    fn tick(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        task.state.push("x".repeat(8 * VALUE_BYTES));
        Ok(())
    }
}

fn by_ticks(t: &Topology) {
    let idle = t.spout("idle", Feed::new().spout());
    let hoard = t.bolt("hoard", Ticker).input(idle.global());
    hoard.tick_every(Duration::from_secs(1));
}

#[test]
fn a_run_that_outgrows_its_budget_ends_with_the_name_of_the_largest_state() {
    for grow in [by_ticks, by_input] {
        let t = Topology::new();
        t.memory_budget(BUDGET);
        grow(&t);
        match TestRun::start(t).unwrap().finish() {
            Err(Error::Memory { component, budget }) => {
                assert_eq!((&*component, budget), ("hoard", BUDGET));
            }
            other => panic!("{other:?}"),
        }
    }
}
