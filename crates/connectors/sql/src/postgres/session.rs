//! One connection.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::SinkExt;
use rainband_core::Failure;
use tokio_postgres::types::{ToSql, Type};

use super::link::Link;
use super::plan::Plan;
use super::text::{Column, write_line};
use super::{binary, blame, trouble};
use crate::driver::{Connection, Found};
use crate::row::{Cell, Kind, Row};
use crate::target::{Action, Target};

/// A commit must not be answered before it is on disk, or its input would be let go too early. The
/// time-outs free the head that a frozen process has locked, and show a long wait as trouble.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; \
    SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '60s'; \
    SELECT set_config('synchronous_commit', 'on', true) \
    WHERE current_setting('synchronous_commit') = 'off'";
/// Taken while a table is made. It is the bytes of "rainband".
const CREATION_LOCK: i64 = i64::from_be_bytes(*b"rainband");

/// Fewer rows than this are not worth the further round trips of `COPY`.
const FEWEST_TO_COPY: usize = 100;
const COPY_CHUNK_BYTES: usize = 64 << 10;
/// Small enough for the server to unpack in memory, by default.
const BYTES_IN_A_STATEMENT: usize = 512 << 10;

pub(super) struct Session {
    link: Link,
    plans: HashMap<Target, Arc<Plan>>,
}

/// The deletes and then the upserts that end as these rows would, with no key twice in either, since
/// one statement cannot change a row twice.
fn net_changes<'a>(target: &Target, rows: &[Row<'a>]) -> (Vec<Row<'a>>, Vec<Row<'a>>) {
    let mut cells = vec![Cell::Null; target.columns.len()];
    // Whether each key has a delete further on.
    let mut later = HashMap::with_capacity(rows.len());
    let (mut deletes, mut puts) = (Vec::new(), Vec::new());
    for &row in rows.iter().rev() {
        row.unpack(&mut cells);
        match (
            row.is_delete,
            later.entry(Cell::pack(&cells[..target.key_len])),
        ) {
            (false, Entry::Vacant(key)) => {
                key.insert(false);
                puts.push(row);
            }
            (false, Entry::Occupied(_)) => {}
            (true, key) => {
                deletes.extend((!std::mem::replace(key.or_default(), true)).then_some(row))
            }
        }
    }
    puts.reverse();
    (deletes, puts)
}

impl Session {
    pub(super) fn new(link: Link) -> Self {
        Self {
            link,
            plans: HashMap::new(),
        }
    }

    fn plan(&mut self, target: &Target) -> Result<Arc<Plan>, Failure> {
        if let Some(plan) = self.plans.get(target) {
            return Ok(plan.clone());
        }
        let mut plan = Plan::new(target, &self.types(target)?);
        if target.action != Action::Insert || !self.takes_copy(target)? {
            plan.copy = None;
        }
        Ok(self
            .plans
            .entry(target.clone())
            .or_insert(plan.into())
            .clone())
    }

    fn types(&mut self, target: &Target) -> Result<Vec<Type>, Failure> {
        let probe = self
            .link
            .wait(self.link.client.prepare(&target.probe()), trouble)?;
        Ok(Vec::from_iter(
            probe.columns().iter().map(|column| column.type_().clone()),
        ))
    }

    /// `COPY` refuses views and row-level security, and passes over rules.
    fn takes_copy(&mut self, target: &Target) -> Result<bool, Failure> {
        let query = "SELECT 1::int8 FROM pg_class WHERE oid = to_regclass($1) \
            AND relkind IN ('r', 'p') AND NOT relrowsecurity AND NOT relhasrules";
        let table = target.quoted_table();
        Ok(!self
            .numbers(query, &[Cell::Text(table.as_bytes())])?
            .is_empty())
    }

    /// In binary for as long as the rows allow that, and then as text.
    fn copy(
        &mut self,
        target: &Target,
        statement: &str,
        plan: &Plan,
        rows: &[Row<'_>],
    ) -> Result<(), Failure> {
        let write =
            |cells: &[Cell<'_>], out: &mut _| Ok(binary::write_row(cells, &plan.types, out));
        // The server does not check that binary has a column's type, which may have been altered.
        // This also takes a lock that keeps it so.
        let rest =
            match plan.types.iter().all(binary::can_take) && self.types(target)? == plan.types {
                true => {
                    let (statement, frame) = (
                        format!("{statement} (FORMAT binary)"),
                        [binary::HEADER, binary::TRAILER],
                    );
                    &rows[self.copy_while(&statement, frame, plan, rows, write)?..]
                }
                false => rows,
            };
        if !rest.is_empty() {
            let write = |cells: &[Cell<'_>], out: &mut _| {
                write_line(cells, &plan.kinds, out).map(|()| true)
            };
            self.copy_while(statement, [&[], &[]], plan, rest, write)?;
        }
        Ok(())
    }

    /// Returns how many of the rows `write` has taken.
    fn copy_while(
        &mut self,
        statement: &str,
        [header, trailer]: [&[u8]; 2],
        plan: &Plan,
        rows: &[Row<'_>],
        write: impl Fn(&[Cell<'_>], &mut Vec<u8>) -> Result<bool, Failure>,
    ) -> Result<usize, Failure> {
        let link = &self.link;
        let mut copy = pin!(link.wait(link.client.copy_in::<_, Bytes>(statement), trouble)?);
        let (mut cells, mut chunk, mut taken) =
            (vec![Cell::Null; plan.kinds.len()], Vec::from(header), 0);
        for row in rows {
            row.unpack(&mut cells);
            if !write(&cells, &mut chunk)? {
                break;
            }
            taken += 1;
            if chunk.len() >= COPY_CHUNK_BYTES {
                let full = std::mem::replace(&mut chunk, Vec::with_capacity(2 * COPY_CHUNK_BYTES));
                link.wait(copy.send(full.into()), trouble)?;
            }
        }
        chunk.extend_from_slice(trailer);
        link.wait(copy.send(chunk.into()), trouble)?;
        link.wait(copy.finish(), blame).map(|_| taken)
    }

    /// `kinds` are those of the columns that the statement takes. It is planned each time, as a plan
    /// for a table that was small would read all of it.
    fn query(
        &mut self,
        statement: &str,
        kinds: &[Kind],
        rows: &[Row<'_>],
    ) -> Result<Vec<tokio_postgres::Row>, Failure> {
        let mut cells = vec![Cell::Null; kinds.len() * rows.len()];
        (rows.iter().zip(cells.chunks_mut(kinds.len()))).for_each(|(row, cells)| row.unpack(cells));
        let column =
            |(at, &kind)| Column::new(cells.iter().copied().skip(at).step_by(kinds.len()), kind);
        let columns: Vec<_> = kinds
            .iter()
            .enumerate()
            .map(column)
            .collect::<Result<_, _>>()?;
        let parameters = columns
            .iter()
            .map(|column| (column as _, column.array.clone()));
        let link = &self.link;
        link.wait(
            link.client
                .query_typed(statement, &Vec::from_iter(parameters)),
            blame,
        )
    }

    fn query_in_parts(
        &mut self,
        statement: &str,
        kinds: &[Kind],
        mut rows: &[Row<'_>],
    ) -> Result<(), Failure> {
        while !rows.is_empty() {
            let mut bytes = 0;
            let fits = |row: &&Row<'_>| {
                bytes += row.size();
                bytes - row.size() < BYTES_IN_A_STATEMENT
            };
            let (part, rest) = rows.split_at(rows.iter().take_while(fits).count());
            self.query(statement, kinds, part)?;
            rows = rest;
        }
        Ok(())
    }
}

impl Connection for Session {
    fn run(&mut self, statements: &str) -> Result<(), Failure> {
        self.link
            .wait(self.link.client.batch_execute(statements), trouble)
    }

    fn numbers(&mut self, query: &str, parameters: &[Cell<'_>]) -> Result<Vec<Vec<i64>>, Failure> {
        let own = |cell: &Cell<'_>| -> (Box<dyn ToSql + Sync>, Type) {
            match *cell {
                Cell::Integer(number) => (Box::new(number), Type::INT8),
                Cell::Text(text) => (
                    Box::new(String::from_utf8_lossy(text).into_owned()),
                    Type::TEXT,
                ),
                _ => unreachable!("they are text or integers"),
            }
        };
        let owned: Vec<_> = parameters.iter().map(own).collect();
        let parameters = owned.iter().map(|(value, of)| (&**value, of.clone()));
        let link = &self.link;
        let rows = link.wait(
            link.client.query_typed(query, &Vec::from_iter(parameters)),
            trouble,
        )?;
        let numbers =
            |row: &tokio_postgres::Row| (0..row.len()).map(|at| row.try_get(at)).collect();
        rows.iter()
            .map(numbers)
            .collect::<Result<_, _>>()
            .map_err(trouble)
    }

    /// `IF NOT EXISTS` alone would need the right to create, and can fail in a race.
    fn create(&mut self, table: &str, columns: &str) -> Result<(), Failure> {
        let exists = "SELECT 1::int8 WHERE to_regclass($1) IS NOT NULL";
        if !self
            .numbers(exists, &[Cell::Text(table.as_bytes())])?
            .is_empty()
        {
            return Ok(());
        }
        let create = format!("CREATE TABLE IF NOT EXISTS {table} ({columns})");
        self.run(&format!(
            "SELECT pg_advisory_xact_lock({CREATION_LOCK}); {create}"
        ))
        .map_err(|cause| {
            Failure::retry(format_args!(
                "{cause}; let its owner run `{create}`, and grant its use"
            ))
        })
    }

    fn check(&mut self, target: &Target) -> Result<(), Failure> {
        if target.action == Action::Find {
            return self.find(target, &[], &mut |_, _| Ok(()));
        }
        let plan = self.plan(target)?;
        self.begin()?;
        if target.puts() {
            self.query(&plan.put, &plan.kinds, &[])
                .map_err(Failure::retry)?;
        }
        if target.deletes() {
            self.query(&plan.delete, &plan.kinds[..target.key_len], &[])
                .map_err(Failure::retry)?;
        }
        self.run("ROLLBACK")
    }

    fn begin(&mut self) -> Result<(), Failure> {
        self.run(BEGIN)
    }

    fn write(&mut self, target: &Target, rows: &[Row<'_>]) -> Result<(), Failure> {
        let plan = self.plan(target)?;
        match &plan.copy {
            Some(copy) if rows.len() >= FEWEST_TO_COPY => self.copy(target, copy, &plan, rows),
            _ if matches!(target.action, Action::Insert | Action::Aggregate) => {
                self.query_in_parts(&plan.put, &plan.kinds, rows)
            }
            _ => {
                let (deletes, puts) = net_changes(target, rows);
                self.query_in_parts(&plan.delete, &plan.kinds[..target.key_len], &deletes)?;
                self.query_in_parts(&plan.put, &plan.kinds, &puts)
            }
        }
    }

    /// The types are read again too, lest a column that was altered should get rows refused.
    fn check_at_once(&mut self) -> Result<(), Failure> {
        self.plans.clear();
        self.run("SET CONSTRAINTS ALL IMMEDIATE")
    }

    fn is_in_transaction(&self) -> bool {
        true
    }

    fn commit(&mut self) -> Result<(), Failure> {
        self.link
            .wait(self.link.client.batch_execute("COMMIT"), blame)
    }

    fn find(&mut self, target: &Target, keys: &[Row<'_>], found: Found<'_>) -> Result<(), Failure> {
        let plan = self.plan(target)?;
        let rows = self.query(&plan.find, &plan.kinds[..target.key_len], keys)?;
        let mut cells = Vec::new();
        for row in &rows {
            cells.clear();
            for at in 1..row.len() {
                cells.push(row.try_get(at).map_err(trouble)?);
            }
            found(
                row.try_get::<_, i64>(0).map_err(trouble)? as usize - 1,
                &cells,
            )?;
        }
        Ok(())
    }
}
