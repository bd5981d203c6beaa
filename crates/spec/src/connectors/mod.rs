//! Each connector's options in a file: as a source, as a sink and for look-ups.

mod adapters;
pub(crate) mod files;
pub(crate) mod http;
pub(crate) mod kafka;
pub(crate) mod mongodb;
pub(crate) mod redis;
pub(crate) mod sql;

use rainband_core::{Failure, Sink, Source, SpoutHandle, Topology};
use rainband_record::{Datum, Record};
use rainband_yaml::Place;

pub(crate) use adapters::Store;

use crate::Secrets;
use crate::field::Key;
use crate::lane::{Fields, Lane};
use crate::parse::Reader;
use crate::syntax::Checked;
use crate::time::END;

/// Gives a parsed record its types, and checks its time.
pub(crate) trait Finish:
    Fn(&mut Record) -> Result<(), Failure> + Clone + Send + Sync + 'static
{
}

impl<F: Fn(&mut Record) -> Result<(), Failure> + Clone + Send + Sync + 'static> Finish for F {}

#[inline(always)]
fn finished(mut record: Record, finish: &impl Finish) -> Result<Record, Failure> {
    finish(&mut record).map(|()| record)
}

/// What a connector needs to add a source.
pub(crate) struct Intake<'a, 't, F> {
    pub name: &'a str,
    pub topology: &'t Topology,
    pub secrets: Secrets,
    /// Of its `parse`.
    pub place: Place,
    pub reader: Reader,
    /// Of what the reader gives.
    pub fields: Fields,
    pub finish: F,
}

pub(crate) struct Added<'t> {
    pub handle: SpoutHandle<'t, Record>,
    pub fields: Fields,
    pub is_finite: bool,
}

impl<'t> Added<'t> {
    fn new(
        topology: &'t Topology,
        name: &str,
        source: impl Source<Out = Record>,
        fields: Fields,
    ) -> Self {
        Self {
            is_finite: source.is_finite(),
            handle: topology.source(name, source),
            fields,
        }
    }
}

impl<'t, F: Finish> Intake<'_, 't, F> {
    /// Adds a source of other tuples, with a function that makes a record of each, or skips it.
    fn add<S: Source>(
        self,
        source: S,
        fields: Fields,
        record: impl Fn(&S::Out) -> Result<Option<Record>, Failure> + Send + Sync + 'static,
    ) -> Added<'t> {
        let finish = self.finish;
        let source = source.try_map(move |tuple| {
            record(tuple)?
                .map(|record| finished(record, &finish))
                .transpose()
        });
        Added::new(self.topology, self.name, source, fields)
    }
}

/// What a connector needs to add a sink.
#[derive(Clone, Copy)]
pub(crate) struct Outlet<'a, 't> {
    pub name: &'a str,
    pub place: Place,
    pub lane: &'a Lane<'t>,
    pub secrets: Secrets,
    pub writers: Option<usize>,
}

impl Outlet<'_, '_> {
    /// For a sink in which a record replaces the row with the same key.
    fn check_key(self, key: &Key) -> Checked<()> {
        match self.lane.has_moving_end && key.0.iter().any(|path| path.name == END) {
            true => Err(self.place.mistake(
                "a later run may make a session longer, and its first row would then stay; leave `end` out of the `key`, or give the window `revise: false`",
            )),
            false => Ok(()),
        }
    }

    /// With a key, one writer has each key's records, in their order.
    fn add(self, sink: impl Sink<In = Record>, key: Option<Key>) {
        let stream = self.lane.stream;
        let handle = match (key, self.writers) {
            (Some(key), _) => stream
                .fields_with(move |record| key.of(record))
                .sink(self.name, sink),
            (None, _) => stream.sink(self.name, sink),
        };
        if let Some(writers) = self.writers {
            handle.parallelism(writers);
        }
    }
}

/// Text as it is, and anything else as JSON.
fn plain(value: &Datum) -> rainband_core::Text {
    match value {
        Datum::Text(text) => text.clone(),
        other => other.to_string().into(),
    }
}
