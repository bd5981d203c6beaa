//! From Kafka, through a keyed count, to MongoDB and to another topic: exactly once in both.

use std::process::ExitCode;

use rainband::aggregate::count;
use rainband::kafka::{Ignored, Kafka, Utf8};
use rainband::{Secret, Text, mongodb};

/// Counts how often each value comes in a topic. The counts are kept in MongoDB, whose URL is in
/// MONGODB_URL, and each new one is also sent to a topic. It runs until it is stopped.
#[derive(clap::Args)]
struct Arguments {
    /// Kafka's brokers, as HOST:PORT with commas between
    brokers: String,
    /// The topic to read
    from: String,
    /// The collection of the counts, and the topic of the new ones, each under its value as the key
    to: String,
}

fn main() -> ExitCode {
    rainband::main_with(|t, Arguments { brokers, from, to }| {
        let kafka = Kafka::new(brokers);
        let collection = mongodb::server(Secret::env("MONGODB_URL")).collection(to);
        let topic = kafka
            .sink::<(Text, u64)>(to)
            .key(Utf8, |(value, _)| value)
            .value(Utf8, |(_, count)| count);

        t.source(
            "records",
            kafka.source([from], Ignored, Utf8).group("kafka-counts"),
        )
        .flat_map("values", |record, out| {
            // A tombstone has no value.
            record
                .value
                .iter()
                .for_each(|value| out.emit(value.clone()));
        })
        .key_by(|value| value)
        .persistent_aggregate_in(
            "counts",
            count(),
            collection.create_if_missing().aggregates(),
        )
        .sink("new-counts", topic);
    })
}
