//! Kafka as a source and as a sink, exactly once.
//!
//! ```no_run
//! use rainband::kafka::{Ignored, Kafka, Utf8};
//! use rainband::{Text, Topology};
//!
//! let kafka = Kafka::new("localhost:9092");
//! let counts = kafka
//!     .sink::<(Text, u64)>("counts")
//!     .key(Utf8, |(word, _)| word)
//!     .value(Utf8, |(_, count)| count);
//!
//! let t = Topology::new();
//! t.source("words", kafka.source(["words"], Ignored, Utf8))
//!     .flat_map("values", |message, out| message.value.iter().for_each(|word| out.emit(word.clone())))
//!     .key_by(|word| word)
//!     .count("count")
//!     .sink("counts", counts);
//! t.run()?;
//! # Ok::<(), rainband::Error>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "avro")]
mod avro;
mod client;
mod cluster;
mod format;
mod message;
mod sink;
mod source;
mod topic;
mod topic_ids;
mod trouble;

#[cfg(feature = "avro")]
pub use avro::{Avro, Registry};
pub use cluster::{Kafka, Mechanism};
pub use format::{Decode, Encode, Ignored, Json, Part, Raw, Utf8};
pub use message::{Header, Message};
pub use sink::{Appender, KafkaSink};
pub use source::{KafkaSource, Partition, Position, Start};
pub use topic::Topic;

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/kafka.md")]
struct Manual;
