//! The few calls that are needed of a schema registry's HTTP interface.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rainband_core::Failure;
use rainband_kit::{Secret, Tls};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use ureq::Agent;
use ureq::http::Request;

use crate::client::PATIENCE;

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const SCHEMA_NOT_FOUND: u32 = 40403;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A schema registry with Confluent's interface.
#[derive(Clone)]
pub struct Registry {
    url: String,
    login: Option<(String, Secret)>,
    tls: Tls,
}

impl Registry {
    /// Takes its address, such as `https://registry:8081`.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into().trim_end_matches('/').into(),
            login: None,
            tls: Tls::default(),
        }
    }

    /// Logs in by HTTP's basic scheme.
    pub fn login(mut self, user: impl Into<String>, password: Secret) -> Self {
        self.login = Some((user.into(), password));
        self
    }

    /// For an `https` address: whom to trust in place of the system's authorities, and a
    /// certificate to show.
    pub fn tls(mut self, tls: Tls) -> Self {
        self.tls = tls;
        self
    }

    pub(super) fn connect(&self) -> Result<Connection, Failure> {
        if self.url.contains('@') {
            return Err(Failure::stop(
                "the registry's address has a password in it, which errors would show: use `login`",
            ));
        }
        let config = Agent::config_builder()
            .tls_config(self.tls.ureq_config()?)
            .timeout_global(Some(PATIENCE))
            .http_status_as_error(false);
        Ok(Connection {
            registry: self.clone(),
            agent: config.build().into(),
        })
    }
}

pub(super) struct Connection {
    registry: Registry,
    agent: Agent,
}

#[derive(Deserialize)]
struct Registered {
    schema: String,
    #[serde(default)]
    references: Vec<Reference>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Reference {
    subject: String,
    version: i32,
}

#[derive(Default, Deserialize)]
struct Refusal {
    error_code: u32,
    message: String,
}

impl Connection {
    pub(super) fn check(&self) -> Result<(), Failure> {
        self.call::<IgnoredAny>("schemas/types", None).map(drop)
    }

    /// Returns it with all that it refers to. Only an id that the registry says it does not have is
    /// rejected.
    pub(super) fn schema(&self, id: u32) -> Result<(String, Vec<String>), Failure> {
        // A registry's ids are Java's `int`, so it could not even parse the request.
        let id = i32::try_from(id)
            .map_err(|_| Failure::reject(format_args!("no schema can have the id {id}")))?;
        let Registered {
            schema,
            references: mut pending,
        } = self.call(&format!("schemas/ids/{id}"), None)?;
        let (mut seen, mut referred) = (BTreeSet::new(), Vec::new());
        while let Some(reference) = pending.pop() {
            if seen.insert(reference.clone()) {
                let subject = utf8_percent_encode(&reference.subject, ESCAPED);
                // Old records may refer to a version that has been deleted since.
                let path = format!(
                    "subjects/{subject}/versions/{}?deleted=true",
                    reference.version
                );
                let found: Registered = self.call(&path, None)?;
                pending.extend(found.references);
                referred.push(found.schema);
            }
        }
        Ok((schema, referred))
    }

    pub(super) fn id_of(
        &self,
        subject: &str,
        schema: &str,
        registers: bool,
    ) -> Result<u32, Failure> {
        #[derive(Deserialize)]
        struct Found {
            id: u32,
        }
        let subject = utf8_percent_encode(subject, ESCAPED);
        let path = match registers {
            true => format!("subjects/{subject}/versions"),
            false => format!("subjects/{subject}"),
        };
        let body = serde_json::json!({ "schema": schema }).to_string();
        self.call(&path, Some(body)).map(|Found { id }| id)
    }

    /// With a body it posts.
    fn call<T: DeserializeOwned>(&self, path: &str, body: Option<String>) -> Result<T, Failure> {
        let url = format!("{}/{path}", self.registry.url);
        let cause =
            |cause: &dyn std::fmt::Display| format!("the schema registry, at {url}: {cause}");
        let mut request = Request::get(&url).header("accept", MEDIA_TYPE);
        if let Some((user, password)) = &self.registry.login {
            let login = BASE64_STANDARD.encode(format!("{user}:{}", password.reveal()?));
            request = request.header("authorization", format!("Basic {login}"));
        }
        let answered = match body {
            Some(body) => (request.method("POST").header("content-type", MEDIA_TYPE))
                .body(body)
                .map(|request| self.agent.run(request)),
            None => request.body(()).map(|request| self.agent.run(request)),
        };
        let (status, answer) = answered
            .map_err(|error| Failure::stop(cause(&error)))?
            .and_then(|mut answer| Ok((answer.status(), answer.body_mut().read_to_vec()?)))
            .map_err(|error| Failure::retry(cause(&error)))?;
        if status.is_success() {
            return serde_json::from_slice(&answer).map_err(|error| Failure::retry(cause(&error)));
        }
        let refusal: Refusal = serde_json::from_slice(&answer).unwrap_or_default();
        let cause = cause(&format!("{status} {}", refusal.message).trim_end());
        Err(match refusal.error_code {
            SCHEMA_NOT_FOUND => Failure::reject(cause),
            _ => Failure::retry(cause),
        })
    }
}
