//! A sink for each database, and the way of each row to its own.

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

/// Has the stream of each company with a private database. Other rows go on the default one.
struct Route(HashMap<Id, StreamId<Row>>);

impl Bolt for Route {
    type In = Row;
    type Out = Row;
    type State = ();

    fn execute(&self, row: &Row, task: &mut Task<Self>) -> Result<(), Failure> {
        match row.company().and_then(|company| self.0.get(&company)) {
            Some(&private) => task.out.emit_to(private, row.clone()),
            None => task.out.emit(row.clone()),
        }
        Ok(())
    }
}

/// Sinks commit in the order in which they are added. The shared one is last, so when it says that
/// an import has settled or a company is forgotten, the private ones have all that came before.
pub fn add<'t>(
    t: &'t Topology,
    mut rows: Vec<Stream<'t, Row>>,
    home: &Home,
    master: &Arc<Master>,
    private: &[Id],
) -> Result<()> {
    if !private.is_empty() {
        let stream = |&id: &Id| (id, StreamId::new(records::private_sink(id).leak()));
        let streams = Vec::from_iter(private.iter().map(stream));
        let route = t.bolt("route", Route(streams.iter().copied().collect()));
        let route = (rows.iter()).fold(route, |route, rows| route.input(rows.global()));
        for (company, stream) in streams {
            let db = open_private(master, company)
                .with_context(|| format!("the database of company {company}"))?;
            let name = records::private_sink(company);
            add_sink(t, &name, &db, &[route.stream(stream)]);
        }
        rows = vec![*route];
    }
    for gone in (master.read().private_databases()).filter(|it| it.is_given_up) {
        t.discard_state(&records::private_sink(gone.company));
    }
    let shared = match &home.database {
        Some(url) => postgres(url)?,
        None => sql::sqlite(records::file(&home.data)).set_up(SECURE_DELETE),
    };
    add_sink(t, records::SINK, &shared, &rows);
    Ok(())
}

/// One writer, so that one head says how much of the records can be read.
fn add_sink<'t>(t: &'t Topology, name: &str, db: &Database, rows: &[Stream<'t, Row>]) {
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
    Ok(sql::postgres(url).connections(1))
}

#[cfg(not(feature = "scale"))]
fn postgres(_: &str) -> Result<Database> {
    anyhow::bail!("this build has no PostgreSQL: build it with the feature `scale`")
}
