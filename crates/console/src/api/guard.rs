//! Who may ask, and how often.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use axum::http::header::{self, AUTHORIZATION, HOST, HeaderName, ORIGIN, REFERER};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Request, StatusCode, Uri};
use axum::response::Response;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::refusal::Refused;

/// Requests a second: calls and reads of state, and all others.
const MOST_QUERIES: u32 = 100_000;
const MOST_OTHERS: u32 = 500;

pub(super) struct Guard {
    token: Option<String>,
    /// The part of a path that decides how it is treated.
    route_of: fn(&str) -> &str,
    queries: Allowance,
    others: Allowance,
}

impl Guard {
    pub(super) fn new(token: Option<String>, route_of: fn(&str) -> &str) -> Self {
        Self {
            token,
            route_of,
            queries: Allowance::new(MOST_QUERIES),
            others: Allowance::new(MOST_OTHERS),
        }
    }

    /// Whether it has the token, if there is one.
    pub(super) fn trusts<B>(&self, request: &Request<B>) -> bool {
        self.token
            .as_ref()
            .is_none_or(|token| bears(request.headers(), token))
    }

    /// What is refused, or open to all, uses up no allowance.
    pub(super) fn admit<B>(&self, request: &Request<B>, is_trusted: bool) -> Result<(), Refused> {
        let (path, headers) = ((self.route_of)(request.uri().path()), request.headers());
        let is_open = ["/", "/api/openapi.json", "/livez", "/readyz"].contains(&path)
            || path.starts_with("/pages/");
        match &self.token {
            None if !is_for_loopback(headers) => {
                Err(forbid("without a token, it answers only as localhost"))
            }
            _ if is_open => Ok(()),
            None if is_from_another_site(headers) => {
                Err(forbid("it takes nothing from other sites' pages"))
            }
            _ if !is_trusted => Err(Refused::new(
                StatusCode::UNAUTHORIZED,
                "the token is missing or wrong",
            )),
            _ if path.starts_with("/drpc/") || path.ends_with("/state") => self.queries.spend(),
            _ => self.others.spend(),
        }
    }
}

fn forbid(cause: &str) -> Refused {
    Refused::new(StatusCode::FORBIDDEN, cause)
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// Any site can have a name of its own lead to 127.0.0.1, and its pages would then be at home here.
fn is_for_loopback(headers: &HeaderMap) -> bool {
    text(headers, HOST).is_none_or(|host| {
        host.parse::<Authority>().is_ok_and(|authority| {
            let host = authority.host().trim_matches(['[', ']']);
            host.eq_ignore_ascii_case("localhost")
                || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
        })
    })
}

/// A browser says so in the first of these, and an old one at least in the others.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let is_own = |url: &str| {
        url.parse::<Uri>().is_ok_and(|url| {
            url.scheme().is_some() && url.authority().map(Authority::as_str) == text(headers, HOST)
        })
    };
    match text(headers, "sec-fetch-site") {
        Some(site) => !["same-origin", "none"].contains(&site),
        None => ![ORIGIN, REFERER]
            .iter()
            .filter_map(|name| text(headers, name))
            .all(is_own),
    }
}

/// The time that this takes does not tell how much of a guess is right.
fn bears(headers: &HeaderMap, token: &str) -> bool {
    let given = text(headers, AUTHORIZATION).and_then(|given| given.split_once(' '));
    given.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && bool::from(given.trim().as_bytes().ct_eq(token.as_bytes()))
    })
}

/// Tells browsers to run, frame, embed and keep nothing that they should not.
pub(super) fn seal(mut answer: Response) -> Response {
    const SEALS: [(HeaderName, HeaderValue); 5] = [
        (
            header::CONTENT_SECURITY_POLICY,
            HeaderValue::from_static(
                "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
            ),
        ),
        (
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ),
        (
            HeaderName::from_static("cross-origin-resource-policy"),
            HeaderValue::from_static("same-origin"),
        ),
        (
            header::REFERRER_POLICY,
            HeaderValue::from_static("same-origin"),
        ),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    answer.headers_mut().extend(SEALS);
    answer
}

/// So many a second, with a second's worth at once.
struct Allowance {
    per_second: u32,
    /// The time by which all that has been let through is paid for.
    paid_by: Mutex<Instant>,
}

impl Allowance {
    fn new(per_second: u32) -> Self {
        Self {
            per_second,
            paid_by: Mutex::new(Instant::now()),
        }
    }

    fn spend(&self) -> Result<(), Refused> {
        let (now, second, mut paid_by) =
            (Instant::now(), Duration::from_secs(1), self.paid_by.lock());
        if *paid_by >= now + second {
            let cause = format!("it takes {} such requests a second", self.per_second);
            return Err(Refused::new(StatusCode::TOO_MANY_REQUESTS, cause));
        }
        *paid_by = now.max(*paid_by) + second / self.per_second;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_that_is_used_up_refuses() {
        let allowance = Allowance::new(5);
        assert!((0..5).all(|_| allowance.spend().is_ok()));
        *allowance.paid_by.lock() += Duration::from_secs(3600);
        assert!(allowance.spend().is_err());
    }
}
