//! The current directory is the whole process's, so this test has one to itself.

use std::path::Path;

use rainband::{BatchSource, Batches, Failure, Records, Topology, Transaction};

struct Empty {
    is_finite: bool,
}

impl BatchSource for Empty {
    type Out = ();
    type Plan = ();

    fn plan(&self, _: Transaction, _: Option<&()>) -> Result<Option<()>, Failure> {
        Ok(None)
    }

    fn emit(&self, _: Transaction, (): &(), _: &mut Records<()>) -> Result<(), Failure> {
        Ok(())
    }

    fn is_finite(&self) -> bool {
        self.is_finite
    }
}

#[test]
fn only_a_topology_that_runs_on_keeps_its_state_without_being_told() {
    let directory = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&directory).unwrap();
    let resumed_after = |is_finite| {
        let t = Topology::new();
        t.source("input", Batches::new(Empty { is_finite }))
            .print("print");
        t.run().unwrap().transactions.unwrap().resumed_after
    };
    assert_eq!([true, true].map(resumed_after), [0, 0]);
    assert!(!Path::new("rainband-state").exists());
    assert_eq!([false, false].map(resumed_after), [0, 1]);
    assert!(Path::new("rainband-state").is_dir());
}
