//! Kafka, with Avro.

use rainband_core::{Failure, Text};
use rainband_kafka::{
    Avro, Decode, Encode, Ignored, Json, Kafka, Mechanism, Message, Registry, Start,
};
use rainband_record::{Datum, Record};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Added, Finish, Intake, Outlet, plain};
use crate::Secrets;
use crate::field::{Key, Path};
use crate::lane::Fields;
use crate::parse::Reader;
use crate::syntax::{
    Checked, FromText, Login, Many, Mapping, SecretText, Setting, Switch, TlsFiles, Word,
    configured,
};
use crate::time::shown;

/// Defines options that also have those of the connection, and a `cluster` that uses those.
macro_rules! with_cluster {
    (struct $name:ident { $($field:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            /// Some of the brokers, as `HOST:PORT`.
            brokers: Many<String>,
            sasl: Option<Sasl>,
            #[serde(default, deserialize_with = "crate::syntax::present")]
            tls: Option<TlsFiles>,
            /// Properties of librdkafka.
            #[serde(default)]
            properties: Mapping<Word>,
            avro: Option<AvroFormat>,
            $($field)*
        }

        impl $name {
            fn cluster(&self, secrets: Secrets) -> Checked<Kafka> {
                let kafka = configured!(Kafka::new(self.brokers.values().join(",")), self =>
                    sasl = |kafka, sasl| kafka.login(sasl.mechanism.into(), &*sasl.user, sasl.password.get(secrets)?),
                    tls = |kafka, tls| kafka.tls(tls.get()?),
                );
                Ok(self.properties.iter().fold(kafka, |kafka, (name, value)| kafka.set(&**name, &**value)))
            }
        }
    };
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sasl {
    mechanism: SaslMechanism,
    user: Word,
    password: SecretText,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
enum SaslMechanism {
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "SCRAM-SHA-512")]
    ScramSha512,
}

impl From<SaslMechanism> for Mechanism {
    fn from(mechanism: SaslMechanism) -> Self {
        match mechanism {
            SaslMechanism::Plain => Self::Plain,
            SaslMechanism::ScramSha256 => Self::ScramSha256,
            SaslMechanism::ScramSha512 => Self::ScramSha512,
        }
    }
}

/// Values in Avro, with a schema registry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AvroFormat {
    /// Its URL.
    registry: Word,
    basic: Option<Login>,
    #[serde(default, deserialize_with = "crate::syntax::present")]
    tls: Option<TlsFiles>,
    /// The schema's JSON, as text. A sink needs it.
    schema: Option<Word>,
    /// For a sink. The default is `TOPIC-value`.
    subject: Option<Word>,
    /// Has a sink look its schema up, and not register it.
    #[serde(default)]
    already_registered: Switch,
}

impl AvroFormat {
    fn get(&self, secrets: Secrets) -> Checked<Avro<Record>> {
        let registry = configured!(Registry::new(&*self.registry), self =>
            basic = |registry, login| registry.login(&*login.user, login.password.get(secrets)?),
            tls = |registry, tls| registry.tls(tls.get()?),
        );
        Ok(configured!(Avro::new(&registry), self =>
            schema = |avro, schema| avro.schema(&**schema),
            subject = |avro, subject| avro.subject(&**subject),
            already_registered,
        ))
    }
}

with_cluster! {
    struct Topics {
        #[serde(default)]
        topics: Many<String>,
        /// In place of `topics`: a regular expression for their whole names.
        matching: Option<Word>,
        /// A consumer group to publish its offsets to.
        group: Option<Word>,
        /// Where the first run starts: `earliest`, which is the default, `latest`, `group`, or a time.
        start: Option<Setting<Beginning>>,
        /// Ends at the offsets that the topics have at the start.
        #[serde(default)]
        until_end: Switch,
        /// Goes on if unread records have been removed.
        #[serde(default)]
        skip_lost_records: Switch,
        /// A field to add, with the message's `topic`, `partition`, `offset`, `time`, `key`, `headers`
        /// and `tombstone`. Without it, tombstones are skipped.
        meta: Option<Word>,
    }
}

/// `None` is the source's own group.
struct Beginning(Option<Start>);

impl FromText for Beginning {
    fn from_text(text: &str) -> Result<Self, String> {
        Ok(Self(match (text, text.parse::<jiff::Timestamp>()) {
            ("earliest", _) => Some(Start::Earliest),
            ("latest", _) => Some(Start::Latest),
            ("group", _) => None,
            (_, Ok(time)) => Some(Start::At(time.into())),
            _ => return Err(
                "a start is `earliest`, `latest`, `group`, or a time such as 2027-01-31T09:30:00Z"
                    .into(),
            ),
        }))
    }
}

enum Values {
    Parsed(Reader),
    Avro(Box<Avro<Record>>),
}

impl Decode for Values {
    type Out = Record;

    fn decode(&self, bytes: &[u8]) -> Result<Record, Failure> {
        match self {
            Self::Parsed(reader) => reader
                .read(bytes)?
                .ok_or_else(|| Failure::reject("it is blank")),
            Self::Avro(avro) => avro.decode(bytes),
        }
    }

    fn start(&mut self) -> Result<(), Failure> {
        match self {
            Self::Parsed(_) => Ok(()),
            Self::Avro(avro) => Decode::start(&mut **avro),
        }
    }
}

/// Text, with `\xff` for a byte that is not UTF-8. A key need not be text, and its record is still good.
struct Legible;

impl Decode for Legible {
    type Out = Text;

    fn decode(&self, bytes: &[u8]) -> Result<Text, Failure> {
        Ok(str::from_utf8(bytes)
            .map_or_else(|_| bytes.escape_ascii().to_string().into(), Text::from))
    }
}

impl Topics {
    pub(crate) fn is_avro(&self) -> bool {
        self.avro.is_some()
    }

    pub(crate) fn source<'t>(&self, intake: Intake<'_, 't, impl Finish>) -> Checked<Added<'t>> {
        let fields = intake.fields.clone();
        let values = match &self.avro {
            Some(avro) => Values::Avro(Box::new(avro.get(intake.secrets)?)),
            None => Values::Parsed(intake.reader.without_header(intake.place)?),
        };
        let Some(meta) = self.meta.as_ref().map(|name| Text::from(name.as_str())) else {
            let source = self
                .topics(Ignored, values, intake.secrets)?
                .without_headers();
            return Ok(intake.add(source, fields, |message| Ok(message.value.clone())));
        };
        let source = self.topics(Legible, values, intake.secrets)?;
        Ok(intake.add(
            source,
            Fields::UNKNOWN.with([meta.clone()]),
            move |message| {
                let value = message.value.clone().unwrap_or_default();
                Ok(Some(value.with([(meta.clone(), about(message)?.into())])))
            },
        ))
    }

    fn topics<K: Decode>(
        &self,
        key: K,
        values: Values,
        secrets: Secrets,
    ) -> Checked<rainband_kafka::KafkaSource<K, Values>> {
        let kafka = self.cluster(secrets)?;
        let source = match (&self.topics[..], &self.matching) {
            ([_, ..], None) => kafka.source(self.topics.values(), key, values),
            ([], Some(pattern)) => kafka.source_matching(&**pattern, key, values),
            _ => return Err(self.brokers[0].mistake("`kafka` needs either `topics` or `matching`")),
        };
        let own_group = || {
            self.group
                .as_ref()
                .map(|group| Start::Group(group.value.clone()))
        };
        Ok(configured!(source, self =>
            group = |source, group| source.group(&**group),
            start = |source, start| {
                let from = start.0.clone().or_else(own_group);
                source.start_from(from.ok_or_else(|| start.mistake("it has no `group` to start from"))?)
            },
            until_end,
            skip_lost_records,
        ))
    }
}

fn about(message: &Message<Text, Record>) -> Result<Record, Failure> {
    let headers = message.headers.iter().map(|header| {
        let value = header
            .value
            .as_ref()
            .map(|bytes| Legible.decode(bytes))
            .transpose()?;
        Ok((header.name.clone(), value.into()))
    });
    Ok(Record::from([
        ("topic", message.topic.clone().into()),
        ("partition", message.partition.into()),
        ("offset", message.offset.into()),
        ("time", shown(message.time)),
        ("key", message.key.clone().into()),
        (
            "headers",
            headers.collect::<Result<Record, Failure>>()?.into(),
        ),
        ("tombstone", message.value.is_none().into()),
    ]))
}

with_cluster! {
    struct Topic {
        topic: Word,
        /// The field that is each message's key: text as it is, and anything else as JSON.
        key: Option<Setting<Path>>,
        /// The field that is its value, in the same way; a null makes a tombstone. By default the
        /// value is all of the record, as JSON.
        value: Option<Setting<Path>>,
    }
}

/// Writes one field of a record.
struct OneField(Path);

impl Encode<Record> for OneField {
    fn encode(&self, record: &Record, out: &mut Vec<u8>) -> Result<(), Failure> {
        out.extend_from_slice(plain(self.0.require(record)?).as_bytes());
        Ok(())
    }
}

/// A record that lacks the field goes on to [`OneField`], which rejects it.
fn unless_null(path: Path) -> impl Fn(&Record) -> Option<&Record> {
    move |record| (!path.get(record).is_some_and(Datum::is_null)).then_some(record)
}

impl Topic {
    pub(crate) fn sink(&self, outlet: Outlet<'_, '_>) -> Checked<()> {
        let path = |field: &Option<Setting<Path>>| {
            field
                .as_ref()
                .map(|path| outlet.lane.fields.path(path))
                .transpose()
        };
        let (sink, key) = (
            self.cluster(outlet.secrets)?.sink::<Record>(&*self.topic),
            path(&self.key)?,
        );
        let mut sink = match (path(&self.value)?, &self.avro) {
            (None, None) => sink.value(Json::<Record>::new(), |record| record),
            (Some(value), None) => sink.optional_value(OneField(value.clone()), unless_null(value)),
            (None, Some(avro)) if avro.schema.is_some() => {
                sink.value(avro.get(outlet.secrets)?, |record| record)
            }
            (_, Some(avro)) => {
                return Err(avro
                    .registry
                    .mistake("a sink's `avro` needs a `schema`, and no `value`"));
            }
        };
        if let Some(key) = &key {
            sink = sink.optional_key(OneField(key.clone()), unless_null(key.clone()));
        }
        outlet.add(sink, key.map(|key| Key(vec![key])));
        Ok(())
    }
}
