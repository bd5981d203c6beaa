//! A ledger's rows, as a sink.

use rainband::{Commit, Failure, Head, Locality, Sink, Transaction};
use rainband_chaos::{Request, Row};

use crate::ledger::Ledger;

pub struct Rows(pub Ledger);

impl Sink for Rows {
    type In = Row;
    type Batch = Vec<Row>;
    type Prepared = Vec<Row>;

    fn begin(&self, _: Transaction, _writer: usize) -> Result<Vec<Row>, Failure> {
        Ok(Vec::new())
    }

    fn update(&self, batch: &mut Vec<Row>, rows: &[Row]) -> Result<(), Failure> {
        batch.extend_from_slice(rows);
        Ok(())
    }

    fn prepare(&self, batch: Vec<Row>) -> Result<Vec<Row>, Failure> {
        Ok(batch)
    }

    fn commit(&self, rows: Vec<Row>, commit: &Commit<'_>) -> Result<(), Failure> {
        let head = commit.head();
        let stored = (self.heads()?.into_iter()).find(|stored| stored.writer == head.writer);
        if commit.is_due(stored)?
            && !self
                .0
                .ask::<bool>(&Request::Commit { stored, head, rows })?
        {
            return Err(Failure::retry("another process has committed meanwhile"));
        }
        Ok(())
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        self.0.ask(&Request::Heads)
    }

    fn locality(&self) -> Locality {
        Locality::Anywhere
    }
}
