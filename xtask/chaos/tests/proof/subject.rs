//! A topology under test, with its ledger.

use rainband::cluster::model::{Status, TopologyView};
use rainband_chaos::Event;
use serde_json::Value;

use crate::bed::{Bed, Client};
use crate::ledger::Ledger;
use crate::wait::wait_for;

pub struct Subject {
    pub name: &'static str,
    kind: &'static str,
    pub ledger: Ledger,
}

impl Subject {
    /// `kind` is the argument of the program `subjects`. Its input is empty so far.
    pub fn new(bed: &Bed, name: &'static str, kind: &'static str) -> Self {
        let ledger = Ledger::open(&bed.path(&format!("{name}.sock")));
        Self { name, kind, ledger }
    }

    /// On three workers, at work on 480 events a second.
    pub fn exactly_once(bed: &Bed, name: &'static str) -> Self {
        Self::new(bed, name, "exactly-once").started(&bed.client(0), 3, 80)
    }

    /// On three workers, at work on 120 events a second.
    pub fn at_least_once(bed: &Bed, name: &'static str) -> Self {
        Self::new(bed, name, "at-least-once").started(&bed.client(1), 3, 20)
    }

    /// `rate` is for each partition.
    pub fn started(self, client: &Client, workers: usize, rate: u64) -> Self {
        client.order(&self.submit(&format!("--workers {workers}")));
        self.active(client);
        self.ledger.book().flow(rate);
        self
    }

    /// The command that submits it.
    pub fn submit(&self, options: &str) -> String {
        format!(
            "submit --name {} {options} -- {}",
            self.name,
            self.arguments()
        )
    }

    /// The command that upgrades it. The package has a file that differs from the last edition's.
    pub fn upgrade(&self, edition: u32) -> String {
        let parity = edition % 2;
        let file = self
            .ledger
            .socket
            .with_file_name(format!("edition-{parity}"));
        std::fs::write(&file, parity.to_string()).unwrap();
        let (name, file, arguments) = (self.name, file.display(), self.arguments());
        format!("upgrade {name} --with {file} -- {arguments} --edition {edition}")
    }

    #[track_caller]
    pub fn active(&self, client: &Client) -> TopologyView {
        client.topology_in(self.name, Status::Active)
    }

    /// Waits until all the input so far is done with, and some that comes later.
    #[track_caller]
    pub fn catch_up(&self) {
        let length = self.ledger.book().length();
        self.reach(length + 1);
    }

    /// Stops the input, and waits until all of it is done with.
    #[track_caller]
    pub fn finish(&self) {
        self.ledger.book().flow(0);
        let length = self.ledger.book().length();
        self.reach(length);
        assert_eq!(self.ledger.book().done(), length);
    }

    /// Each poison of a finished input must be a dead letter, once.
    #[track_caller]
    pub fn check_dead_letters(&self, client: &Client) {
        let events = (0..self.ledger.book().length()).map(|offset| Event::at(0, offset));
        let poisons = Vec::from_iter(events.filter(Event::is_poison));
        assert!(!poisons.is_empty());
        wait_for("the dead letters", || {
            let printed = client
                .run(&format!("logs {} --dead-letters --json", self.name))
                .unwrap();
            let mut letters = Vec::from_iter(printed.out.lines().map(|line| {
                let mut letter: Value = serde_json::from_str(line).unwrap();
                assert_eq!(letter["cause"], "it is poison");
                serde_json::from_value::<Event>(letter["content"].take()).unwrap()
            }));
            letters.sort();
            (letters == poisons).ok_or_else(|| format!("there are {letters:?} of {poisons:?}"))
        });
    }

    #[track_caller]
    fn reach(&self, offset: u64) {
        wait_for(&format!("`{}` to reach {offset}", self.name), || {
            let done = self.ledger.book().done();
            (done >= offset).ok_or_else(|| format!("it is at {done}"))
        });
    }

    fn arguments(&self) -> String {
        format!("{} --ledger {}", self.kind, self.ledger.socket.display())
    }
}
