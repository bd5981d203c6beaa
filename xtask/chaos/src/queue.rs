//! A ledger's input, as a spout. As from a broker, a new instance gets again what is not acked.

use rainband::{Failure, Next, Spout, SpoutOutput};
use rainband_chaos::{Event, Input, PARTITIONS, Request};

use crate::ledger::Ledger;
use crate::source::POLL;

type Out = SpoutOutput<Event, Event>;

pub struct Queue {
    ledger: Ledger,
    /// This task's partitions, each with its next offset.
    cursors: Vec<(usize, u64)>,
    /// What the ledger has not been told of yet.
    acked: Vec<Event>,
}

impl Queue {
    pub fn new(ledger: Ledger) -> Self {
        Self {
            ledger,
            cursors: Vec::new(),
            acked: Vec::new(),
        }
    }

    fn report_acks(&mut self) -> Result<(), Failure> {
        if !self.acked.is_empty() {
            self.ledger.ask::<()>(&Request::Ack(self.acked.clone()))?;
            self.acked.clear();
        }
        Ok(())
    }
}

impl Spout for Queue {
    type Out = Event;
    type Id = Event;

    fn open(&mut self, out: &mut Out) -> Result<(), Failure> {
        self.cursors = (out.task_id().index()..PARTITIONS)
            .step_by(out.parallelism())
            .map(|partition| {
                Ok((
                    partition,
                    self.ledger.ask(&Request::FirstUnacked(partition))?,
                ))
            })
            .collect::<Result<_, Failure>>()?;
        Ok(())
    }

    fn next(&mut self, out: &mut Out) -> Result<Next, Failure> {
        self.report_acks()?;
        let input: Input = self.ledger.ask(&Request::Input)?;
        for (partition, offset) in &mut self.cursors {
            while *offset < input.length {
                let event = Event::at(*partition, *offset);
                out.emit_with_id(event, event);
                *offset += 1;
            }
        }
        Ok(Next::After(POLL))
    }

    fn ack(&mut self, event: Event, _: &mut Out) {
        self.acked.push(event);
    }

    fn close(&mut self) -> Result<(), Failure> {
        self.report_acks()
    }
}
