//! POST requests, in and out.

use rainband_record::Record;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;

use super::{Added, Finish, Intake, Outlet};
use crate::parse::Reader;
use crate::syntax::{
    Checked, Login, Mapping, SecretText, Setting, ShortForm, Span, Switch, TlsFiles, Word,
    configured,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listen {
    /// Such as `127.0.0.1:8080`.
    address: Word,
    /// The only path that it takes. By default, any.
    path: Option<Word>,
    /// A token that clients must send.
    bearer: Option<SecretText>,
    /// A user and a password that clients must send.
    basic: Option<Login>,
    /// Lets anyone post, also from beyond loopback.
    #[serde(default)]
    public: Switch,
    #[serde(default, deserialize_with = "crate::syntax::present")]
    tls: Option<TlsFiles>,
    /// In bytes. The default is 2 MiB.
    body_limit: Option<Setting<usize>>,
    /// The directory of its journal. By default, in the state's.
    journal: Option<Word>,
}

impl ShortForm for Listen {
    fn of<E: Error>(address: Word) -> Result<Self, E> {
        Ok(Self {
            address,
            ..Self::default()
        })
    }
}

impl Listen {
    pub(crate) fn source<'t>(&self, intake: Intake<'_, 't, impl Finish>) -> Checked<Added<'t>> {
        let secrets = intake.secrets;
        if let Some(ca) = self.tls.as_ref().and_then(|tls| tls.ca.as_ref()) {
            return Err(
                ca.mistake("a listener checks no client's certificate; use `bearer` or `basic`")
            );
        }
        let no_identity = || {
            self.address
                .mistake("its `tls` needs a `certificate` and a `key`")
        };
        let listener = configured!(rainband_http::listen(&*self.address), self =>
            path = |listener, path| listener.path(path),
            bearer = |listener, token| listener.bearer(token.get(secrets)?),
            basic = |listener, login| listener.basic(&login.user, login.password.get(secrets)?),
            public,
            tls = |listener, tls| listener.tls(tls.get()?.identity.ok_or_else(no_identity)?),
            body_limit = |listener, bytes| listener.body_limit(**bytes),
            journal = |listener, directory| listener.journal(&**directory),
        );
        let (reader, fields) = (
            intake.reader.without_header(intake.place)?,
            intake.fields.clone(),
        );
        Ok(match reader {
            Reader::Json => intake.add(listener.json::<Record>(), fields, |record| {
                Ok(Some(record.clone()))
            }),
            reader => intake.add(listener.lines(), fields, move |line| {
                reader.read(line.as_bytes())
            }),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    url: SecretText,
    /// Sends JSON arrays of up to so many records. By default a body is one record.
    batch: Option<Setting<usize>>,
    /// Requests under way for each writer. Above 1, order is not kept.
    concurrency: Option<Setting<usize>>,
    /// For one request. The default is 30s.
    timeout: Option<Span>,
    bearer: Option<SecretText>,
    basic: Option<Login>,
    #[serde(default)]
    headers: Mapping<SecretText>,
    #[serde(default, deserialize_with = "crate::syntax::present")]
    tls: Option<TlsFiles>,
}

impl Webhook {
    pub(crate) fn sink(&self, outlet: Outlet<'_, '_>) -> Checked<()> {
        let secrets = outlet.secrets;
        let mut hook = configured!(rainband_http::secret_webhook(self.url.get(secrets)?), self =>
            batch = |hook, records| hook.batch(**records),
            concurrency = |hook, requests| hook.concurrency(**requests),
            timeout = |hook, time| hook.timeout(**time),
            bearer = |hook, token| hook.bearer(token.get(secrets)?),
            basic = |hook, login| hook.basic(&login.user, login.password.get(secrets)?),
            tls = |hook, tls| hook.tls(tls.get()?),
        );
        for (name, value) in self.headers.iter() {
            hook = hook.secret_header(name, value.get(secrets)?);
        }
        outlet.add(hook, None);
        Ok(())
    }
}
