//! The sinks of each database, and the way of each row to its own.
//!
//! Sinks commit in the order in which they are added, and a transaction only after the one before.
//! The notes go last, so when they say that an import has settled or a company is forgotten, every
//! writer of every database has committed all that came before.

use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use rainband::sql::{self, Database};
use rainband::{Bolt, Failure, Stream, StreamId, Task, Topology};

use super::tuples::Row;
use super::write;
use crate::database::SECURE_DELETE;
use crate::home::Home;
use crate::master::{Id, Master};
use crate::records;

/// So that one works while another waits for the server's disk.
const FEWEST_WRITERS: usize = 2;
/// They are made as they are needed. Further writers take turns.
#[cfg(feature = "scale")]
const MOST_CONNECTIONS: usize = 32;

pub struct Outputs<'t> {
    /// These have rows with owners.
    pub records: Vec<Stream<'t, Row>>,
    pub notes: Vec<Stream<'t, Row>>,
}

/// Has the stream of each company with a private database. Other rows go on the default one.
struct Route(HashMap<Id, StreamId<Row>>);

impl Bolt for Route {
    type In = Row;
    type Out = Row;
    type State = ();

    fn execute(&self, row: &Row, task: &mut Task<Self>) -> Result<(), Failure> {
        match row.owner().and_then(|owner| self.0.get(&owner.company)) {
            Some(&private) => task.out.emit_to(private, row.clone()),
            None => task.out.emit(row.clone()),
        }
        Ok(())
    }
}

/// `writers` is for a shared PostgreSQL.
pub fn add<'t>(
    t: &'t Topology,
    outputs: Outputs<'t>,
    home: &Home,
    master: &Arc<Master>,
    private: &[Id],
    writers: usize,
) -> Result<()> {
    let Outputs {
        records: mut rows,
        notes,
    } = outputs;
    if !private.is_empty() {
        rows = vec![add_private(t, &rows, master, private)?];
    }
    for gone in (master.read().private_databases()).filter(|it| it.is_given_up) {
        t.discard_state(&records::private_sink(gone.company));
    }
    let Some(url) = &home.database else {
        let db = sql::sqlite(records::file(&home.data)).set_up(SECURE_DELETE);
        add_one_writer(t, records::SINK, &db, &[rows, notes].concat());
        return Ok(());
    };
    let db = postgres(url)?;
    // Each table's key has the vehicle, so no two writers of a transaction touch one row.
    let vehicle = |row: &Row| row.owner().map(|it| it.vehicle);
    let sink = t.sink(records::PARALLEL_SINK, write::sink(&db));
    let sink = sink.parallelism(writers.max(FEWEST_WRITERS));
    (rows.iter()).fold(sink, |sink, it| sink.input(it.fields_with(vehicle)));
    add_one_writer(t, records::SINK, &db, &notes);
    Ok(())
}

/// Returns the rows that are left for the shared database.
fn add_private<'t>(
    t: &'t Topology,
    rows: &[Stream<'t, Row>],
    master: &Master,
    companies: &[Id],
) -> Result<Stream<'t, Row>> {
    let stream = |&id: &Id| (id, StreamId::new(records::private_sink(id).leak()));
    let streams = Vec::from_iter(companies.iter().map(stream));
    let route = t.bolt("route", Route(streams.iter().copied().collect()));
    let route = (rows.iter()).fold(route, |route, rows| route.input(rows.global()));
    for (company, stream) in streams {
        let db = open_private(master, company)
            .with_context(|| format!("the database of company {company}"))?;
        let name = records::private_sink(company);
        add_one_writer(t, &name, &db, &[route.stream(stream)]);
    }
    Ok(*route)
}

/// Its one head says how much of its database can be read.
fn add_one_writer<'t>(t: &'t Topology, name: &str, db: &Database, rows: &[Stream<'t, Row>]) {
    let sink = t.sink(name, write::sink(db)).parallelism(1);
    rows.iter().fold(sink, |sink, it| sink.input(it.global()));
}

/// Brings its tables up to date.
fn open_private(master: &Master, company: Id) -> Result<Database> {
    let found = master.read().private_database(company).cloned();
    let url = found.context("the master data lacks it")?.url;
    records::open_private(&url)?;
    postgres(&url)
}

#[cfg(feature = "scale")]
fn postgres(url: &str) -> Result<Database> {
    Ok(sql::postgres(url).connections(MOST_CONNECTIONS))
}

#[cfg(not(feature = "scale"))]
fn postgres(_: &str) -> Result<Database> {
    anyhow::bail!("this build has no PostgreSQL: build it with the feature `scale`")
}
