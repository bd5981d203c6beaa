//! A store in S3, or in a server that speaks its protocol.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::time::Duration;

use rainband_kit::Tls;
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Credentials, S3Action, UrlStyle};
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body};

use super::{Content, Store};
use crate::Error;

const SIGNED_FOR: Duration = Duration::from_secs(900);
const TO_CONNECT: Duration = Duration::from_secs(3);
const TO_ANSWER: Duration = Duration::from_secs(10);
/// A body may take as long as an answer, and a second more for so many bytes.
const LEAST_BYTES_A_SECOND: u64 = 1 << 20;
const FOR_UNKNOWN_LENGTH: Duration = Duration::from_secs(600);

pub(super) struct Bucket {
    url: String,
    bucket: rusty_s3::Bucket,
    /// Empty, or with a `/` at its end.
    prefix: String,
    credentials: Credentials,
    agent: Agent,
}

impl Bucket {
    pub(super) fn open(url: &str) -> Result<Self, Error> {
        let url = url.trim_end_matches('/');
        let place = url.trim_start_matches("s3://").to_owned() + "/";
        let (name, prefix) = place.split_once('/').expect("it ends in one");
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let region = variable("AWS_REGION").unwrap_or("us-east-1".into());
        let (endpoint, style) = match variable("AWS_ENDPOINT_URL") {
            Some(endpoint) => (endpoint, UrlStyle::Path),
            None => (
                format!("https://s3.{region}.amazonaws.com"),
                UrlStyle::VirtualHost,
            ),
        };
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::Invalid(format!("cannot use {url} at {endpoint}: {cause}"))
        };
        let parsed = endpoint.parse().map_err(|error| unusable(&error))?;
        Ok(Self {
            bucket: rusty_s3::Bucket::new(parsed, style, name.to_owned(), region)
                .map_err(|error| unusable(&error))?,
            credentials: Credentials::from_env()
                .ok_or_else(|| unusable(&"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"))?,
            agent: agent().map_err(|failure| unusable(&failure))?,
            url: url.into(),
            prefix: prefix.into(),
        })
    }

    fn key(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }
}

fn agent() -> Result<Agent, rainband_core::Failure> {
    let settings = Agent::config_builder()
        .tls_config(Tls::default().ureq_config()?)
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(16)
        .max_idle_connections_per_host(16)
        .timeout_connect(Some(TO_CONNECT))
        .timeout_global(Some(TO_ANSWER));
    Ok(settings.build().into())
}

fn time_for(bytes: u64) -> Option<Duration> {
    Some(TO_ANSWER + Duration::from_secs(bytes / LEAST_BYTES_A_SECOND))
}

/// Any failure but a missing object may pass, as when a key is about to be replaced.
fn checked(answer: Result<Response<Body>, ureq::Error>) -> io::Result<Response<Body>> {
    let mut answer =
        answer.map_err(|error| io::Error::other(format!("the store does not answer: {error}")))?;
    let status = answer.status();
    if status.is_success() {
        return Ok(answer);
    }
    let body = answer.body_mut().read_to_string().unwrap_or_default();
    let code = body
        .split_once("<Code>")
        .and_then(|(_, rest)| rest.split_once('<'));
    match code.map_or("", |(code, _)| code) {
        "" | "NoSuchKey" if status == StatusCode::NOT_FOUND => Err(ErrorKind::NotFound.into()),
        code => Err(io::Error::other(format!("the store says {status} {code}"))),
    }
}

impl Store for Bucket {
    fn url(&self) -> &str {
        &self.url
    }

    fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let (prefix, mut keys, mut token) = (self.key(folder) + "/", Vec::new(), None);
        loop {
            let mut action = self.bucket.list_objects_v2(Some(&self.credentials));
            action.query_mut().remove("encoding-type");
            action.with_prefix(&*prefix);
            token
                .into_iter()
                .for_each(|token: String| action.with_continuation_token(token));
            let mut answer = checked(self.agent.get(action.sign(SIGNED_FOR).as_str()).call())?;
            let page = answer
                .body_mut()
                .read_to_string()
                .map_err(io::Error::other)?;
            let page = ListObjectsV2::parse_response(&page).map_err(io::Error::other)?;
            for object in &page.contents {
                // To pass over it would lose dead letters without a word.
                let size = (object.size).ok_or(io::Error::other("the store lists no size"))?;
                keys.extend((object.key.strip_prefix(&prefix)).map(|name| (name.into(), size)));
            }
            token = page.next_continuation_token;
            if token.is_none() {
                return Ok(keys);
            }
        }
    }

    fn size(&self, key: &str) -> io::Result<u64> {
        let key = self.key(key);
        let url = self
            .bucket
            .head_object(Some(&self.credentials), &key)
            .sign(SIGNED_FOR);
        let answer = checked(self.agent.head(url.as_str()).call())?;
        let length = answer.headers().get("content-length");
        (length.and_then(|length| length.to_str().ok()?.parse().ok()))
            .ok_or(io::Error::other("the store gives no length"))
    }

    fn get(&self, key: &str, part: Option<Range<u64>>) -> io::Result<Box<dyn Read>> {
        let key = self.key(key);
        let url = self
            .bucket
            .get_object(Some(&self.credentials), &key)
            .sign(SIGNED_FOR);
        let (mut request, mut time) = (self.agent.get(url.as_str()), Some(FOR_UNKNOWN_LENGTH));
        if let Some(Range { start, end }) = part {
            request = request.header("range", format!("bytes={start}-{}", end - 1));
            time = time_for(end - start);
        }
        let answer = checked(request.config().timeout_global(time).build().call())?;
        Ok(Box::new(answer.into_body().into_reader()))
    }

    fn put(&self, key: &str, content: Content<'_>) -> io::Result<()> {
        let key = self.key(key);
        let url = self
            .bucket
            .put_object(Some(&self.credentials), &key)
            .sign(SIGNED_FOR);
        let request = |bytes| {
            self.agent
                .put(url.as_str())
                .config()
                .timeout_global(time_for(bytes))
                .build()
        };
        let mut answer = checked(match content {
            Content::File(file) => request(file.metadata()?.len()).send(file),
            Content::Pieces(pieces) => {
                let whole = pieces.concat();
                request(whole.len() as u64).send(&whole)
            }
        })?;
        // A connection is used again only if its answer has been read.
        answer
            .body_mut()
            .read_to_vec()
            .map(drop)
            .map_err(io::Error::other)
    }

    fn remove(&self, key: &str) -> io::Result<()> {
        let key = self.key(key);
        let url = self
            .bucket
            .delete_object(Some(&self.credentials), &key)
            .sign(SIGNED_FOR);
        checked(self.agent.delete(url.as_str()).call()).map(drop)
    }
}
