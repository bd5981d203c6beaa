//! The table in which each writer's head is stored, in the same transaction as its rows.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rainband_core::{Failure, Head};

use crate::driver::Connection;
use crate::row::Cell;
use crate::target::{Action, Target};

const TABLE: &str = "rainband_heads";
const COLUMNS: &str = "target TEXT NOT NULL, sink TEXT NOT NULL, writer BIGINT NOT NULL, \
    state BIGINT NOT NULL, transaction_id BIGINT NOT NULL, PRIMARY KEY (target, sink, writer)";
const NO_STATE: u64 = 0;
const OWN: &str = "target = $1 AND sink = $2";

/// Those of one sink.
pub(crate) struct Heads {
    table: String,
    target: String,
    sink: String,
    /// The last transaction that each writer is known to have committed.
    seen: Mutex<BTreeMap<usize, u64>>,
}

impl Heads {
    /// Makes the table if need be. A user who has emptied the target to start afresh need not know
    /// of it, so the heads of other state are dropped then. If it had aggregates, those of this
    /// state go too, which has the run refused: all that is made from now on would be too small.
    pub(crate) fn open(
        connection: &mut dyn Connection,
        targets: &[Target],
        sink: &str,
        state: Option<u64>,
    ) -> Result<Self, Failure> {
        let target = &targets[0];
        let heads = Self {
            table: target.beside(TABLE),
            target: target.table.clone(),
            sink: sink.into(),
            seen: Mutex::default(),
        };
        let spared = state.map(|own| match target.action {
            Action::Aggregate => NO_STATE,
            _ => own,
        });
        connection.transaction(|connection| {
            connection.create(&heads.table, COLUMNS)?;
            let stored = heads.read(connection)?;
            if let Some(state) = spared.filter(|&it| stored.iter().any(|head| head.state != it)) {
                let is_empty = |target: &Target| {
                    format!(" AND NOT EXISTS (SELECT 1 FROM {})", target.quoted_table())
                };
                let (table, all_empty) = (
                    &heads.table,
                    String::from_iter(targets.iter().map(is_empty)),
                );
                let forget = format!("DELETE FROM {table} WHERE {OWN} AND state <> $3{all_empty}");
                heads.query(connection, &forget, &[state])?;
            }
            Ok(true)
        })?;
        Ok(heads)
    }

    pub(crate) fn read(&self, connection: &mut dyn Connection) -> Result<Vec<Head>, Failure> {
        let select = format!(
            "SELECT state, writer, transaction_id FROM {} WHERE {OWN}",
            self.table
        );
        self.query(connection, &select, &[])
    }

    /// Gives a writer's head, which no other process can change until this transaction ends.
    pub(crate) fn lock(
        &self,
        connection: &mut dyn Connection,
        writer: usize,
    ) -> Result<Option<Head>, Failure> {
        let none = Head {
            state: NO_STATE,
            writer,
            transaction: 0,
        };
        let mut locked = self.upsert(connection, none, "writer = excluded.writer")?;
        Ok(locked.pop_if(|head| *head != none))
    }

    pub(crate) fn store(&self, connection: &mut dyn Connection, head: Head) -> Result<(), Failure> {
        let both = "state = excluded.state, transaction_id = excluded.transaction_id";
        self.upsert(connection, head, both).map(drop)
    }

    /// Remembers a head that the database has committed.
    pub(crate) fn note(&self, head: Head) {
        self.seen.lock().insert(head.writer, head.transaction);
    }

    /// Reads something, and then checks that the database has lost no commit, as in a fail-over.
    pub(crate) fn guard(
        &self,
        connection: &mut dyn Connection,
        read: impl FnOnce(&mut dyn Connection) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let seen = self.seen.lock().clone();
        read(connection)?;
        let stored = self.read(connection)?;
        let is_there = |(&writer, &id)| {
            stored
                .iter()
                .any(|head| head.writer == writer && head.transaction >= id)
        };
        match seen.iter().all(is_there) {
            true => Ok(()),
            false => Err(Failure::stop(format_args!(
                "it has lost what was committed to {}",
                self.target
            ))),
        }
    }

    fn upsert(
        &self,
        connection: &mut dyn Connection,
        head: Head,
        set: &str,
    ) -> Result<Vec<Head>, Failure> {
        let upsert = format!(
            "INSERT INTO {} VALUES ($1, $2, $3, $4, $5) ON CONFLICT (target, sink, writer) \
             DO UPDATE SET {set} RETURNING state, writer, transaction_id",
            self.table
        );
        self.query(
            connection,
            &upsert,
            &[head.writer as u64, head.state, head.transaction],
        )
    }

    /// `numbers` are the parameters from the third on.
    fn query(
        &self,
        connection: &mut dyn Connection,
        query: &str,
        numbers: &[u64],
    ) -> Result<Vec<Head>, Failure> {
        let names = [&self.target, &self.sink].map(|name| Cell::Text(name.as_bytes()));
        let numbers = numbers.iter().map(|&number| Cell::Integer(number as i64));
        let rows = connection.numbers(query, &Vec::from_iter(names.into_iter().chain(numbers)))?;
        let head = |row: Vec<i64>| Head {
            state: row[0] as u64,
            writer: row[1] as usize,
            transaction: row[2] as u64,
        };
        Ok(rows.into_iter().map(head).collect())
    }
}
