//! Credentials.

use std::borrow::Cow;
use std::fmt;

use rainband_kit::{Identity, Secret, Tls};
use rainband_yaml::Placed;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Checked, Word, variables};

/// Whether the variables in a file's passwords, tokens and URLs have to be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrets {
    /// They do, as for a run.
    Required,
    /// They do not, since nothing will be connected to.
    Unused,
}

/// A password, a token, or a URL that may hold one. No message shows it.
#[derive(Deserialize)]
pub(crate) struct SecretText(Placed<Given>);

enum Given {
    /// With its variables still in it.
    Text(String),
    File(InFile),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct InFile {
    file: Word,
}

impl SecretText {
    pub(crate) fn get(&self, secrets: Secrets) -> Checked<Secret> {
        let text = match &self.0.value {
            Given::File(InFile { file }) => return Ok(Secret::file(&**file)),
            Given::Text(text) => text,
        };
        match (variables::expand(text), variables::sole(text)) {
            (Err(problem), _) if secrets == Secrets::Required => Err(self.0.place.mistake(problem)),
            // Messages then name the variable.
            (_, Some(name)) => Ok(Secret::env(name)),
            (value, None) => Ok(Secret::new(value.unwrap_or_default())),
        }
    }
}

impl<'de> Visitor<'de> for GivenVisitor {
    type Value = Given;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, in quotes if it looks like a number, or `{file: PATH}`")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Given, E> {
        Ok(Given::Text(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Given, A::Error> {
        InFile::deserialize(MapAccessDeserializer::new(entries)).map(Given::File)
    }
}

struct GivenVisitor;

impl<'de> Deserialize<'de> for Given {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(GivenVisitor)
    }
}

impl JsonSchema for SecretText {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["string", "object"],
            "properties": { "file": { "type": "string", "description": "A file that holds it" } },
            "required": ["file"],
            "additionalProperties": false,
        })
    }
}

/// A name and a password.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Login {
    pub user: Word,
    pub password: SecretText,
}

/// TLS, with PEM files. `{}` trusts the system's authorities.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TlsFiles {
    /// The authorities to trust, in place of the system's.
    pub ca: Option<Word>,
    /// This side's certificate, with its chain.
    pub certificate: Option<Word>,
    /// That certificate's key.
    pub key: Option<Word>,
}

impl TlsFiles {
    pub(crate) fn get(&self) -> Checked<Tls> {
        let identity = match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => Some(Identity {
                certificate: certificate.as_str().into(),
                key: key.as_str().into(),
            }),
            (Some(half), None) | (None, Some(half)) => {
                return Err(half.mistake("`certificate` and `key` go together"));
            }
            (None, None) => None,
        };
        Ok(Tls {
            ca: self.ca.as_ref().map(|ca| ca.as_str().into()),
            identity,
            ..Tls::default()
        })
    }
}
