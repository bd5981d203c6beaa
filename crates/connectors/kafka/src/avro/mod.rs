//! Avro in the wire format of a Confluent-style registry: a zero, a schema's id, and the datum.

mod registry;

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::Arc;

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::writer::datum::GenericDatumWriter;
use apache_avro::{AvroResult, Schema};
use parking_lot::RwLock;
use rainband_core::{Failure, Tuple};
use serde::Serialize;

use crate::{Decode, Encode, Part};
use registry::Connection;
pub use registry::Registry;

const MAGIC: u8 = 0;

self_cell::self_cell!(
    /// Its owner is the writer's schema, and the reader's if there is one.
    struct Reader {
        owner: (Schema, Option<Schema>),
        #[covariant]
        dependent: GenericDatumReader,
    }
);

self_cell::self_cell!(
    struct Writer {
        owner: Schema,
        #[covariant]
        dependent: GenericDatumWriter,
    }
);

/// A `T` as Avro, with its schemas in a [`Registry`].
pub struct Avro<T> {
    registry: Registry,
    schema: Option<String>,
    subject: Option<String>,
    registers: bool,
    connection: Option<Connection>,
    /// By the id of the writer's schema. An error is one that each such record gets.
    readers: RwLock<HashMap<u32, Result<Arc<Reader>, Failure>>>,
    writer: Option<(u32, Writer)>,
    of: PhantomData<fn() -> T>,
}

impl<T> Avro<T> {
    /// Reads each record by the schema that it was written with. Its fields go to those of `T` by
    /// name, as they would from JSON.
    pub fn new(registry: &Registry) -> Self {
        Self {
            registry: registry.clone(),
            schema: None,
            subject: None,
            registers: true,
            connection: None,
            readers: RwLock::default(),
            writer: None,
            of: PhantomData,
        }
    }

    /// The schema of `T`, as JSON. A sink needs it. A source resolves each record to it, by Avro's
    /// rules for defaults and promotions.
    pub fn schema(mut self, schema: impl Into<String>) -> Self {
        self.schema = Some(schema.into());
        self
    }

    /// The subject under which a sink's schema is, in place of `TOPIC-key` or `TOPIC-value`.
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.subject = Some(subject.into());
        self
    }

    /// Has a sink look its schema up, and fail if it is not there, where it would register it.
    pub fn already_registered(mut self) -> Self {
        self.registers = false;
        self
    }

    fn own_schema(&self) -> Result<Option<Schema>, Failure> {
        let parsed = self.schema.as_deref().map(Schema::parse_str).transpose();
        parsed.map_err(|error| Failure::stop(format_args!("its Avro schema is wrong: {error}")))
    }

    fn reader(&self, id: u32) -> Result<Arc<Reader>, Failure> {
        if let Some(known) = self.readers.read().get(&id) {
            return known.clone();
        }
        let connection = self.connection.as_ref().expect("`start` comes first");
        let (text, references) = connection.schema(id)?;
        let reader = reader_for(&text, &references, self.own_schema()?)
            .map(Arc::new)
            .map_err(|error| Failure::reject(format_args!("cannot use schema {id}: {error}")));
        self.readers.write().insert(id, reader.clone());
        reader
    }
}

fn reader_for(text: &str, references: &[String], own: Option<Schema>) -> AvroResult<Reader> {
    let (mut written, referred) = Schema::parse_str_with_list(text, references)?;
    if !referred.is_empty() {
        written.denormalize(&referred)?;
    }
    Reader::try_new((written, own), |(written, own)| {
        GenericDatumReader::builder(written)
            .maybe_reader_schema(own.as_ref())
            .build()
    })
}

impl<T: Tuple> Decode for Avro<T> {
    type Out = T;

    fn start(&mut self) -> Result<(), Failure> {
        self.own_schema()?;
        self.connection.insert(self.registry.connect()?).check()
    }

    fn decode(&self, bytes: &[u8]) -> Result<T, Failure> {
        let Some((&[MAGIC, id @ ..], mut datum)) = bytes.split_first_chunk::<5>() else {
            return Err(Failure::reject(
                "it does not start with a zero and a schema's id",
            ));
        };
        let reader = self.reader(u32::from_be_bytes(id))?;
        let value = reader.borrow_dependent().read_value(&mut datum);
        (value.and_then(|value| apache_avro::from_value(&value))).map_err(Failure::reject)
    }
}

impl<T: Serialize + 'static> Encode<T> for Avro<T> {
    fn start(&mut self, topic: &str, part: Part) -> Result<(), Failure> {
        let Some((schema, text)) = self.own_schema()?.zip(self.schema.as_ref()) else {
            return Err(Failure::stop("to write Avro it needs a `schema`"));
        };
        let writer = Writer::try_new(schema, |schema| GenericDatumWriter::builder(schema).build());
        let subject = (self.subject.clone()).unwrap_or_else(|| format!("{topic}-{part}"));
        let id = (self.registry.connect()?).id_of(&subject, text, self.registers)?;
        self.writer = Some((id, writer.map_err(Failure::stop)?));
        Ok(())
    }

    fn encode(&self, value: &T, out: &mut Vec<u8>) -> Result<(), Failure> {
        let (id, writer) = self.writer.as_ref().expect("`start` comes first");
        out.push(MAGIC);
        out.extend(id.to_be_bytes());
        let written = writer.borrow_dependent().write_ser(out, value);
        written.map(drop).map_err(Failure::reject)
    }
}
