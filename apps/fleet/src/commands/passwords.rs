//! Keeps passwords off command lines, and out of what a cluster stores.

use std::env;

use anyhow::{Context, Result, anyhow};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rainband::Secret;

use crate::home::Home;

/// `SCHEME://USER[:PASSWORD]@REST`. Unlike a web address, it may have several hosts.
struct Login<'a> {
    /// With the scheme.
    user: &'a str,
    has_password: bool,
    rest: &'a str,
}

impl<'a> Login<'a> {
    fn of(url: &'a str) -> Option<Self> {
        let start = url.find("://")? + 3;
        let authority = url[start..].split(['/', '?']).next()?;
        let (login, _) = authority.rsplit_once('@')?;
        let user = login.split(':').next()?;
        Some(Self {
            user: &url[..start + user.len()],
            has_password: user != login,
            rest: &url[start + login.len() + 1..],
        })
    }
}

/// `None` if it may have a secret in another place.
pub fn leave_out(url: &str) -> Option<String> {
    let bare = |it: Login<'_>| format!("{}@{}", it.user, it.rest);
    let rest = Login::of(url).map_or(url, |it| it.rest);
    let query = rest.split_once('?').unwrap_or_default().1.to_lowercase();
    let is_clean = !rest.contains('@') && !query.contains("password");
    is_clean.then(|| Login::of(url).map_or(url.into(), bare))
}

/// Gives each URL that has no password the one from the environment, if that has one.
pub fn add_to(home: Home) -> Result<Home> {
    let add = |url: Option<String>, variable| url.map(|url| add(url, variable)).transpose();
    Ok(Home {
        database: add(home.database, "FLEET_DATABASE")?,
        raw_log: add(home.raw_log, "FLEET_RAW_LOG")?,
        ..home
    })
}

fn add(url: String, variable: &str) -> Result<String> {
    let login = Login::of(&url);
    if login.as_ref().is_some_and(|it| it.has_password) {
        return Ok(url);
    }
    let name = format!("{variable}_PASSWORD");
    let in_file = env::var_os(format!("{name}_FILE")).map(Secret::file);
    let Some(secret) = in_file.or_else(|| env::var_os(&name).map(|_| Secret::env(&name))) else {
        let is_the_same = |whole: &String| leave_out(whole).is_some_and(|bare| bare == url);
        return Ok(env::var(variable).ok().filter(is_the_same).unwrap_or(url));
    };
    let Login { user, rest, .. } =
        login.with_context(|| format!("{name} is given, and its URL has no `USER@`"))?;
    let password = secret.reveal().map_err(|cause| anyhow!("{cause}"))?;
    let password = utf8_percent_encode(&password, NON_ALPHANUMERIC);
    Ok(format!("{user}:{password}@{rest}"))
}

#[cfg(test)]
mod tests {
    use super::leave_out;

    #[test]
    fn a_password_is_left_out_or_the_url_is_refused() {
        for (url, bare) in [
            ("postgres://db/fleet", Some("postgres://db/fleet")),
            ("postgres://me@db/fleet", Some("postgres://me@db/fleet")),
            (
                "kafka://me:a:b@c@k1:1,k2:2/raw",
                Some("kafka://me@k1:1,k2:2/raw"),
            ),
            (
                "mongodb://me:pw@m/raw?tls=true",
                Some("mongodb://me@m/raw?tls=true"),
            ),
            ("postgres://me:a/b@db/fleet", None),
            ("postgres://me@db/fleet?password=pw", None),
            ("mongodb://m/raw?tlsCertificateKeyFilePassword=pw", None),
        ] {
            assert_eq!(leave_out(url).as_deref(), bare, "{url}");
        }
    }
}
