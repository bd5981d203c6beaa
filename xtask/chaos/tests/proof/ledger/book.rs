//! What a ledger knows, with the model that output must agree with.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use rainband::Head;
use rainband_chaos::{Event, Input, PARTITIONS, Passage, Request, Row, Tally};
use serde_json::{Value, json};

#[derive(Default)]
pub struct Book {
    pub input: Input,
    /// Since when the input has grown beyond `input.length`, and by how much a second.
    flow: Option<(Instant, u64)>,
    heads: BTreeMap<usize, Head>,
    /// The model's state.
    pub tallies: BTreeMap<u32, Tally>,
    /// For a partition and a key, the offset after the last event that was counted.
    counted: BTreeMap<(usize, u32), u64>,
    delivered: Progress,
    /// What is committed, or acked.
    done: Progress,
    /// That of the latest output.
    pub edition: u32,
    pub passages: Vec<Passage>,
    pub texts: Vec<String>,
    pub notes: Vec<String>,
    /// The first.
    pub(super) violation: Option<String>,
}

impl Book {
    /// Has each partition grow by so many events a second.
    pub fn flow(&mut self, rate: u64) {
        self.input.length = self.length();
        self.flow = Some((Instant::now(), rate));
    }

    /// The number of events in each partition.
    pub fn length(&self) -> u64 {
        let grown =
            |(since, rate): (Instant, u64)| since.elapsed().as_millis() as u64 * rate / 1000;
        self.input.length + self.flow.map_or(0, grown)
    }

    /// In each partition, all events below this offset are committed, or acked.
    pub fn done(&self) -> u64 {
        self.done
            .0
            .iter()
            .map(|(first_gap, _)| *first_gap)
            .min()
            .unwrap()
    }

    pub(super) fn answer(&mut self, request: Request) -> Value {
        match request {
            Request::Input => {
                return json!(Input {
                    length: self.length(),
                    ..self.input.clone()
                });
            }
            Request::Heads => return json!(Vec::from_iter(self.heads.values())),
            Request::Commit { stored, head, rows } => {
                return json!(self.commit(stored, head, rows));
            }
            Request::FirstUnacked(partition) => return json!(self.done.0[partition].0),
            Request::Deliver(event, edition) => {
                self.delivered.add(&event);
                self.edition = edition;
            }
            Request::Ack(events) => events.iter().for_each(|event| self.ack(event)),
            Request::Note(text) => self.notes.push(text),
        }
        Value::Null
    }

    fn commit(&mut self, stored: Option<Head>, head: Head, rows: Vec<Row>) -> bool {
        if self.heads.get(&head.writer) != stored.as_ref() {
            return false;
        }
        self.heads.insert(head.writer, head);
        for row in rows {
            match row {
                Row::Counted(event, tally, edition) => {
                    self.count(&event, &tally, head);
                    self.edition = edition;
                }
                Row::Passed(passage) => self.passages.push(passage),
                Row::Text(text) => self.texts.push(text),
            }
        }
        true
    }

    /// Only the next event of its partition and key may come, with the state that the model has.
    fn count(&mut self, event: &Event, tally: &Tally, head: Head) {
        let next = self
            .counted
            .entry((event.partition, event.key))
            .or_default();
        let due = (*next..)
            .map(|offset| Event::at(event.partition, offset))
            .find(|due| due.key == event.key);
        *next = event.offset + 1;
        let model = self.tallies.entry(event.key).or_default();
        model.add(event);
        if (due, &*model) != (Some(*event), tally) {
            self.violation.get_or_insert_with(|| {
                format!(
                    "{head:?} has {event:?} with {tally:?}, and the model {due:?} with {model:?}"
                )
            });
        }
        self.done.add(event);
    }

    fn ack(&mut self, event: &Event) {
        if !self.delivered.has(event) {
            (self.violation)
                .get_or_insert_with(|| format!("{event:?} is acked, and has not arrived"));
        }
        self.done.add(event);
    }
}

/// A set of events: for each partition the first offset that it lacks, and those beyond that.
#[derive(Default)]
struct Progress([(u64, BTreeSet<u64>); PARTITIONS]);

impl Progress {
    fn has(&self, event: &Event) -> bool {
        let (first_gap, beyond) = &self.0[event.partition];
        event.offset < *first_gap || beyond.contains(&event.offset)
    }

    fn add(&mut self, event: &Event) {
        let (first_gap, beyond) = &mut self.0[event.partition];
        if event.offset >= *first_gap {
            beyond.insert(event.offset);
        }
        while beyond.remove(first_gap) {
            *first_gap += 1;
        }
    }
}

#[test]
fn the_checker_notices_what_is_doubled_lost_or_reordered() {
    let of_one_key = (0..)
        .map(|offset| Event::at(0, offset))
        .filter(|event| event.key == 1);
    let events = Vec::from_iter(of_one_key.take(3));
    let is_accepted = |counted: &[usize], committed: &[usize]| {
        let mut tally = Tally::default();
        let rows = Vec::from_iter(counted.iter().map(|&index| {
            tally.add(&events[index]);
            Row::Counted(events[index], tally.clone(), 0)
        }));
        let rows = committed.iter().map(|&index| rows[index].clone()).collect();
        let head = Head {
            state: 1,
            writer: 0,
            transaction: 1,
        };
        let mut book = Book::default();
        book.commit(None, head, rows) && book.violation.is_none()
    };
    assert!(is_accepted(&[0, 1, 2], &[0, 1, 2]));
    assert!(!is_accepted(&[0, 1], &[0, 1, 1]), "committed twice");
    assert!(!is_accepted(&[0, 0, 1], &[0, 2]), "counted twice");
    assert!(!is_accepted(&[0, 2], &[0, 1]), "lost");
    assert!(!is_accepted(&[1, 0], &[0, 1]), "reordered");

    let mut book = Book::default();
    book.answer(Request::Ack(events));
    assert!(book.violation.is_some(), "acked and lost");
}
