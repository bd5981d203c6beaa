//! The raw log on Kafka or on MongoDB.
