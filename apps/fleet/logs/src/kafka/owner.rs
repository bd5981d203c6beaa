//! The first record of the topic `TOPIC.owner` has the id of the installation that has the log.
//!
//! The log's own records are cleaned, and a group's offsets expire.

use std::time::{Duration, Instant, SystemTime};

use rainband::kafka::Topic;
use rainband::{Failure, Time};

use super::{KafkaLog, settings};

/// Another process may have just made the topic, which then has no leader yet.
const SET_UP_PATIENCE: Duration = Duration::from_secs(2);
const RETRY_EVERY: Duration = Duration::from_millis(100);

fn first_record(topic: &mut Topic) -> Result<Option<String>, Failure> {
    let (all, mut first) = (topic.extents()?.remove(&0).unwrap_or_default(), None);
    if !all.is_empty() {
        topic.peek([(0, all.start..all.start + 1)], |_, _, value| {
            first = Some(String::from_utf8_lossy(value).into());
        })?;
    }
    Ok(first)
}

impl KafkaLog {
    pub(super) fn check_owner(&self) -> Result<(), Failure> {
        self.installation.check(|| self.owner())
    }

    pub(super) fn claim(&self) -> Result<(), Failure> {
        self.installation.claim(|| self.owner(), || self.offer())
    }

    fn owner_topic(&self) -> Result<(String, Topic), Failure> {
        let name = format!("{}.owner", self.address.topic);
        let topic = self.address.kafka.topic(&name, &self.group())?;
        Ok((name, topic))
    }

    fn owner(&self) -> Result<Option<String>, Failure> {
        let ((_, mut topic), began) = (self.owner_topic()?, Instant::now());
        loop {
            match first_record(&mut topic) {
                Err(Failure::Retry(_)) if began.elapsed() < SET_UP_PATIENCE => {
                    std::thread::sleep(RETRY_EVERY);
                }
                found => return found,
            }
        }
    }

    fn offer(&self) -> Result<(), Failure> {
        let (name, topic) = self.owner_topic()?;
        if !topic.exists()? {
            settings::create(&topic, 1, self.address.replicas)?;
        }
        let record = (
            "installation",
            &self.installation.id,
            Time::from(SystemTime::now()),
        );
        self.address.kafka.appender(&name)?.append([record])
    }
}
