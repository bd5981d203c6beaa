//! What a request's headers say of its sender.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::header::{AUTHORIZATION, COOKIE, USER_AGENT};
use axum::http::request::Parts;

use super::options::Setting;
use crate::office::{Credential, LONGEST_SESSION};
use crate::time::SECOND;

#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    pub browser: String,
    pub credential: Option<Credential>,
    /// Whether it has a header that no page of another site can have a browser send.
    pub is_own_page: bool,
}

/// With this prefix, browsers let no other host or scheme set it.
fn cookie_name(setting: &Setting) -> &'static str {
    if setting.is_https() {
        "__Host-fleet-session"
    } else {
        "fleet-session"
    }
}

/// A `Set-Cookie` that starts a session, or with no token ends it.
pub fn cookie(setting: &Setting, token: Option<&str>) -> String {
    let (name, secure) = (
        cookie_name(setting),
        if setting.is_https() { "; Secure" } else { "" },
    );
    let (token, seconds) = token.map_or(("", 0), |token| (token, LONGEST_SESSION / SECOND));
    format!("{name}={token}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}")
}

impl Visitor {
    pub fn of(request: &Parts, setting: &Setting) -> Self {
        let values = |name: &str| {
            request
                .headers
                .get_all(name)
                .iter()
                .map(|it| String::from_utf8_lossy(it.as_bytes()))
        };
        let key = values(AUTHORIZATION.as_str()).find_map(|value| {
            let (scheme, key) = value.split_once(' ')?;
            scheme
                .eq_ignore_ascii_case("bearer")
                .then(|| Credential::Key(key.trim().into()))
        });
        let session = values(COOKIE.as_str()).find_map(|value| {
            let mut cookies = value.split(';').filter_map(|it| it.trim().split_once('='));
            cookies
                .find(|(name, _)| *name == cookie_name(setting))
                .map(|(_, token)| Credential::Session(token.into()))
        });

        let peer = request.extensions.get::<SocketAddr>();
        let mut address = peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |it| it.ip().to_canonical());
        // Each proxy adds the address that it was called from, so the list holds only as far back as they are trusted.
        for earlier in Vec::from_iter(values("x-forwarded-for"))
            .join(",")
            .rsplit(',')
        {
            match earlier.trim().parse::<IpAddr>() {
                Ok(earlier) if setting.proxies.iter().any(|it| it.contains(&address)) => {
                    address = earlier.to_canonical()
                }
                _ => break,
            }
        }
        Self {
            address,
            browser: values(USER_AGENT.as_str())
                .next()
                .unwrap_or_default()
                .into(),
            credential: key.or(session),
            is_own_page: request.headers.contains_key("x-requested-with"),
        }
    }
}
