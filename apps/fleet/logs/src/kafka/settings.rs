//! How a topic is made, and what one that is there must be like.

use std::collections::HashMap;

use rainband::Failure;
use rainband::kafka::Topic;

const MOST_REPLICAS: i32 = 3;
const REMOVES: &str = "Kafka could remove what is not yet processed";
const LOSES: &str = "Kafka could lose what it has confirmed";
/// Each with its value, and what any other would lead to.
const NEEDED: [(&str, &str, &str); 5] = [
    ("cleanup.policy", "delete", REMOVES),
    ("retention.ms", "-1", REMOVES),
    ("retention.bytes", "-1", REMOVES),
    ("unclean.leader.election.enable", "false", LOSES),
    (
        "message.timestamp.type",
        "LogAppendTime",
        "a gateway's wrong clock could have records refused, or stop the cleaner",
    ),
];

pub(super) fn create(topic: &Topic, partitions: i32, replicas: Option<i32>) -> Result<(), Failure> {
    let replicas = match replicas {
        Some(replicas) => replicas,
        None => (topic.brokers()? as i32).clamp(1, MOST_REPLICAS),
    };
    let mut settings = Vec::from(NEEDED.map(|(name, value, _)| (name, value)));
    // The disk gets its room back a segment at a time.
    settings.extend([("segment.bytes", "268435456"), ("segment.ms", "3600000")]);
    settings.extend(match replicas {
        // With no second copy, only the disk outlasts a loss of power.
        1 => &[("min.insync.replicas", "1"), ("flush.messages", "1")][..],
        _ => &[("min.insync.replicas", "2")],
    });
    topic.create(partitions, replicas, &settings)
}

/// A user who may not read the settings gets none, and those pass.
pub(super) fn check(
    topic: &str,
    settings: &HashMap<String, String>,
    replicas: usize,
) -> Result<(), Failure> {
    for (name, needed, danger) in NEEDED {
        if let Some(found) = settings.get(name).filter(|found| *found != needed) {
            return Err(Failure::stop(format_args!(
                "{danger}: set `{name}` of the topic `{topic}` to {needed}, not {found}"
            )));
        }
    }
    let number = |name: &str| settings.get(name)?.parse::<usize>().ok();
    // Kafka waits for no more replicas than a partition has.
    let copies = number("min.insync.replicas").map(|it| it.min(replicas));
    if copies.is_some_and(|it| it < 2) && number("flush.messages") != Some(1) {
        return Err(Failure::stop(format_args!(
            "{LOSES}: the topic `{topic}` needs 2 or more of both replicas and \
             `min.insync.replicas`, or else `flush.messages` set to 1"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_that_could_lose_or_refuse_records_is_refused() {
        let verdict = |replicas, changes: &[(&str, &str)]| {
            let good = NEEDED.map(|(name, value, _)| (name, value)).into_iter();
            let all = (good.chain([("min.insync.replicas", "2")])).chain(changes.iter().copied());
            let settings = all.map(|(name, value)| (name.into(), value.into()));
            check("raw", &settings.collect(), replicas)
        };
        let alone = ("min.insync.replicas", "1");
        assert_eq!(verdict(3, &[]), Ok(()));
        assert_eq!(verdict(1, &[alone, ("flush.messages", "1")]), Ok(()));
        assert_eq!(check("raw", &HashMap::new(), 1), Ok(()));
        for (replicas, change) in [
            (3, alone),
            (1, ("flush.messages", "2")),
            (3, ("unclean.leader.election.enable", "true")),
            (3, ("message.timestamp.type", "CreateTime")),
        ] {
            let said = verdict(replicas, &[change]).unwrap_err().to_string();
            assert!(said.contains(change.0), "{said}");
        }
    }
}
