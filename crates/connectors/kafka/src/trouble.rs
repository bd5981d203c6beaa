//! A call that fails mostly says that it timed out. Why, librdkafka tells apart from the call.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use rainband_core::Failure;
use rdkafka::ClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use crate::topic_ids::TopicIds;

/// Keeps what a client has reported.
#[derive(Default)]
pub(crate) struct Trouble {
    latest: Mutex<Option<(Code, String)>>,
    lines_logged: AtomicU64,
    pub topic_ids: TopicIds,
}

impl Trouble {
    pub(crate) fn lines_logged(&self) -> u64 {
        self.lines_logged.load(Relaxed)
    }

    pub(crate) fn code(&self) -> Option<Code> {
        self.latest.lock().as_ref().map(|(code, _)| *code)
    }

    pub(crate) fn forget(&self) {
        *self.latest.lock() = None;
    }

    /// The failure of an attempt to do `what`.
    pub(crate) fn explain(&self, what: impl Display, error: &KafkaError) -> Failure {
        let code = error.rdkafka_error_code();
        let mut cause = match (error, code) {
            (KafkaError::Transaction(error), _) => format!("cannot {what}: {error}"),
            (_, Some(code)) => format!("cannot {what}: {code}"),
            (_, None) => format!("cannot {what}: {error}"),
        };
        if let Some((_, reason)) = &*self.latest.lock() {
            cause = format!("{cause}; {reason}");
        }
        match code {
            Some(
                Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
                | Code::InvalidTransactionTimeout
                | Code::InvalidTopic
                | Code::UnsupportedFeature,
            ) => Failure::stop(cause),
            _ => Failure::retry(cause),
        }
    }
}

impl ClientContext for Trouble {
    /// The engine logs each failure once, where librdkafka would do so for each client.
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        log::debug!("{facility}: {message}");
        self.lines_logged.fetch_add(1, Relaxed);
        self.topic_ids.hear(message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        match error.rdkafka_error_code() {
            // The first is no error, and the second only sums up others.
            Some(Code::PartitionEOF | Code::AllBrokersDown) | None => {}
            Some(code) => *self.latest.lock() = Some((code, reason.into())),
        }
    }
}

impl ConsumerContext for Trouble {}
