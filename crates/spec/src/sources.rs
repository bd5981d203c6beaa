//! An entry of `sources`.

use rainband_core::{Failure, Topology};
use rainband_record::Record;
use rainband_yaml::{Place, Placed};

use crate::Secrets;
use crate::connectors::{Added, Intake, files, http, kafka, mongodb, redis};
use crate::lane::{Columns, Lane};
use crate::parse::{Format, Parse};
use crate::shell;
use crate::syntax::{Checked, Many, Setting, Short, one_of};
use crate::time::EventTime;

one_of! {
    /// Where records come from.
    struct Source {
        /// How its text becomes a record. By default files have `lines`, and HTTP and Kafka `json`.
        parse: Option<Short<Parse>>,
        event_time: Option<Short<EventTime>>,
        /// Its number of tasks. By default one for each core; but one for `files` and `spool` where
        /// the order of lines shows in the results.
        parallelism: Option<Setting<usize>>,
    }
    enum Kind {
        /// Paths or patterns, read as they are at the start. `-` is standard input.
        files: Files(Many<String>),
        /// Logs, read as they grow and rotate.
        follow: Follow(Many<String>),
        /// A directory. Each file that is dropped there is read, and then deleted.
        spool: Spool(Short<files::Spool>),
        /// An address that takes POST requests.
        http: Http(Short<http::Listen>),
        /// Topics.
        kafka: Kafka(kafka::Topics),
        /// A collection, and then its changes.
        mongodb: Mongodb(mongodb::Changes),
        /// Streams.
        redis: Redis(redis::Streams),
        /// A spout in any language, which speaks Storm's multilang protocol.
        shell: Shell(shell::Spout),
    }
}

impl Source {
    /// Its streams other than `main`.
    pub(crate) fn named<'t>(&self, name: &str, main: &Lane<'t>) -> shell::Named<'t> {
        let lane = |stream, fields| main.changed(name, stream, fields, |_| true);
        self.shell
            .iter()
            .flat_map(|spout| spout.named(main.stream, lane))
            .collect()
    }

    /// With `keeps_order`, something further on would show it if its lines were out of order.
    pub(crate) fn build<'t>(
        &self,
        name: &Placed<String>,
        topology: &'t Topology,
        secrets: Secrets,
        keeps_order: bool,
        columns: &Columns,
    ) -> Checked<Lane<'t>> {
        let kind = self.kind(name.place)?;
        let usual = match kind {
            Kind::Files(_) | Kind::Follow(_) | Kind::Spool(_) => Some(Format::Lines),
            Kind::Kafka(topics) if topics.is_avro() => None,
            Kind::Http(_) | Kind::Kafka(_) => Some(Format::Json),
            Kind::Shell(_) if let Some(parse) = &self.parse => {
                return Err(parse
                    .place
                    .mistake("a spout emits fields; to read one, add a `parse` step"));
            }
            Kind::Mongodb(_) | Kind::Redis(_) | Kind::Shell(_) => None,
        };
        let place: Place = self.parse.as_ref().map_or(name.place, |parse| parse.place);
        let parse = self.parse.as_deref();
        if let Some(field) = parse.and_then(|parse| parse.field.as_ref()) {
            return Err(
                field.mistake("a source parses its own text; `field` is for a `parse` step")
            );
        }
        let parser = parse
            .unwrap_or(&Parse::default())
            .parser(usual, place, columns)?;
        let time = self
            .event_time
            .as_deref()
            .map(EventTime::reader)
            .transpose()?;
        let (types, checked_time) = (parser.types.clone(), time.clone());
        let finish = move |record: &mut Record| -> Result<(), Failure> {
            types.apply(record)?;
            checked_time
                .iter()
                .try_for_each(|time| time.read(record).map(drop))
        };
        let intake = Intake {
            name,
            topology,
            secrets,
            place,
            reader: parser.reader,
            fields: parser.fields,
            finish,
        };
        let added = match kind {
            Kind::Files(paths) => files::lines(paths, intake),
            Kind::Follow(paths) => files::follow(paths, intake),
            Kind::Spool(spool) => spool.source(intake),
            Kind::Http(listen) => listen.source(intake)?,
            Kind::Kafka(topics) => topics.source(intake)?,
            Kind::Mongodb(changes) => changes.source(intake)?,
            Kind::Redis(streams) => streams.source(intake)?,
            Kind::Shell(spout) => {
                let (handle, fields) = spout.add(name, topology)?;
                Added {
                    handle,
                    fields,
                    is_finite: false,
                }
            }
        };
        let is_shared_out = matches!(kind, Kind::Files(_) | Kind::Spool(_));
        let tasks = self
            .parallelism
            .as_deref()
            .copied()
            .or((keeps_order && is_shared_out).then_some(1));
        let mut handle = tasks
            .into_iter()
            .fold(added.handle, |handle, tasks| handle.parallelism(tasks));
        if let Some((options, time)) = self.event_time.as_deref().zip(time.clone()) {
            added.fields.path(&options.field)?;
            handle = handle.event_time(move |record| time.of(record), options.policy());
        }
        Ok(Lane {
            stream: *handle,
            fields: added.fields,
            time: time.ok_or_else(|| format!("the source `{}` has no `event_time`", **name)),
            is_finite: added.is_finite,
            sources: vec![name.value.clone()],
            totals: None,
            has_moving_end: false,
            usage: Default::default(),
            is_ordered: keeps_order
                && (tasks == Some(1) || matches!(kind, Kind::Http(_) | Kind::Mongodb(_))),
        })
    }
}
