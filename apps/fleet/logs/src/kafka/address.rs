//! `kafka://[USER:PASSWORD@]BROKER,BROKER/TOPIC[?OPTION=VALUE&…]`. No error shows a value, as a
//! password that is not encoded could end up in any part.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use rainband::kafka::{Kafka, Mechanism};
use rainband::kit::{Identity, Tls};
use rainband::{Failure, Secret};

const FORM: &str = "a raw log on Kafka is at kafka://[USER:PASSWORD@]HOST:PORT,HOST:PORT/TOPIC";
/// They cannot be added later without moving vehicles between them, and no more tasks can fetch.
const PARTITIONS: i32 = 32;

pub(super) struct Address {
    pub kafka: Kafka,
    pub topic: String,
    /// These two are for a topic that has to be made.
    pub partitions: i32,
    pub replicas: Option<i32>,
}

/// Those that have not been used yet.
struct Options(BTreeMap<String, String>);

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, Failure> {
        let wrong = || Failure::stop(FORM);
        let rest = url.strip_prefix("kafka://").ok_or_else(wrong)?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, topic) = rest.split_once('/').ok_or_else(wrong)?;
        let (login, brokers) = authority.rsplit_once('@').unwrap_or(("", authority));
        let has_port = |broker: &str| {
            let parts = broker.rsplit_once(':');
            parts.is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        };
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
        if !brokers.split(',').all(has_port) || topic.is_empty() || !topic.chars().all(is_plain) {
            return Err(wrong());
        }

        let mut options = Options::parse(query)?;
        let mut kafka = Kafka::new(brokers).set("compression.type", "lz4");
        if let Some(tls) = options.tls()? {
            kafka = kafka.tls(tls);
        }
        if !login.is_empty() {
            let (user, password) = login
                .split_once(':')
                .ok_or_else(|| Failure::stop("the raw log's user has no password"))?;
            let password = Secret::new(decoded(password)?);
            kafka = kafka.login(options.mechanism()?, decoded(user)?, password);
        }
        Ok(Self {
            topic: topic.into(),
            partitions: options.count("partitions")?.unwrap_or(PARTITIONS),
            replicas: options.count("replicas")?,
            kafka: options.set_properties(kafka)?,
        })
    }
}

impl Options {
    fn parse(query: &str) -> Result<Self, Failure> {
        let pairs = query.split('&').filter(|it| !it.is_empty()).map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            Ok((name.into(), decoded(value)?))
        });
        pairs.collect::<Result<_, _>>().map(Self)
    }

    fn count(&mut self, name: &str) -> Result<Option<i32>, Failure> {
        let parse = |text: String| {
            let count = text.parse().ok().filter(|&it: &i32| it > 0);
            count.ok_or_else(|| refusal(name, "a number from 1 up"))
        };
        self.0.remove(name).map(parse).transpose()
    }

    fn mechanism(&mut self) -> Result<Mechanism, Failure> {
        match self.0.remove("sasl").as_deref() {
            None | Some("SCRAM-SHA-512") => Ok(Mechanism::ScramSha512),
            Some("SCRAM-SHA-256") => Ok(Mechanism::ScramSha256),
            Some("PLAIN") => Ok(Mechanism::Plain),
            Some(_) => Err(refusal("sasl", "SCRAM-SHA-512, SCRAM-SHA-256 or PLAIN")),
        }
    }

    fn tls(&mut self) -> Result<Option<Tls>, Failure> {
        let [tls, ca, certificate, key] =
            ["tls", "ca", "certificate", "key"].map(|name| self.0.remove(name));
        if certificate.is_some() != key.is_some() {
            return Err(refusal("certificate", "given with `key`"));
        }
        let identity = certificate.zip(key).map(|(certificate, key)| Identity {
            certificate: certificate.into(),
            key: key.into(),
        });
        if tls.as_ref().is_some_and(|it| it != "true") {
            return Err(refusal("tls", "`true`, or left out"));
        }
        let is_wanted = tls.is_some() || ca.is_some() || identity.is_some();
        Ok(is_wanted.then(|| Tls {
            ca: ca.map(Into::into),
            identity,
            ..Tls::default()
        }))
    }

    /// All that are left must be librdkafka's.
    fn set_properties(self, kafka: Kafka) -> Result<Kafka, Failure> {
        let set = |kafka: Kafka, (name, value): (String, String)| match name.contains('.') {
            true => Ok(kafka.set(name, value)),
            false => Err(Failure::stop(
                "the options of a raw log on Kafka are partitions, replicas, tls, ca, certificate, \
                 key, sasl if it has a user, and librdkafka's properties",
            )),
        };
        self.0.into_iter().try_fold(kafka, set)
    }
}

fn refusal(option: &str, needed: &str) -> Failure {
    Failure::stop(format_args!("the raw log's `{option}` must be {needed}"))
}

fn decoded(text: &str) -> Result<String, Failure> {
    let text = percent_decode_str(text).decode_utf8();
    text.map(String::from).map_err(|_| Failure::stop(FORM))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_topic_and_how_to_make_it() {
        let read = |url| Address::parse(url).map(|it| (it.topic, it.partitions, it.replicas));
        assert_eq!(
            read("kafka://a:1,[::1]:2/raw"),
            Ok(("raw".into(), 32, None))
        );
        assert_eq!(
            read("kafka://me:p%40ss@a:1/raw.1?partitions=4&replicas=2&sasl=PLAIN&linger.ms=1"),
            Ok(("raw.1".into(), 4, Some(2)))
        );
    }

    #[test]
    fn a_wrong_url_is_refused_without_its_password() {
        for (url, cause) in [
            ("kafka://me:hunter2@a:1", "HOST:PORT/TOPIC"),
            ("kafka://me:hunter2@a/raw", "HOST:PORT/TOPIC"),
            ("kafka://me:1/hunter2@a:1/raw", "HOST:PORT/TOPIC"),
            ("kafka://me@a:1/raw", "no password"),
            ("kafka://a:1/raw?partitions=0", "from 1 up"),
            ("kafka://a:1/raw?password=hunter2", "the options"),
            ("kafka://a:1/raw?tls=no", "`true`"),
            ("kafka://a:1/raw?key=k.pem", "with `key`"),
        ] {
            let said = Address::parse(url).err().unwrap().to_string();
            assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
        }
    }
}
