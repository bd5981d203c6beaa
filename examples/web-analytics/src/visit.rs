//! A visit, and how to read one from a line of an access log.

use jiff::Timestamp;
use memchr::{memchr, memchr2, memrchr};
use rainband::files::Line;
use rainband::{Text, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    /// The client's address.
    pub user: Text,
    /// The request's target, as written.
    pub page: Text,
    /// Zero unless it was asked for.
    pub time: Time,
}

const NOT_A_LOG_LINE: &str =
    "not in the common or combined log format: CLIENT - USER [TIME] \"REQUEST\" ...";

const NOT_A_TIME: &str =
    "the time is not like [17/May/2015:10:05:03 +0000] or [2015-05-17T10:05:03Z]";

impl Visit {
    /// Reads the common and combined formats of Apache and nginx, as far as the request. What
    /// follows that may be anything. A blank line is no visit.
    pub fn parse(line: &[u8], with_time: bool) -> Result<Option<Self>, &'static str> {
        // A log that is truncated under its writer gets a hole of NULs.
        let blank = line
            .iter()
            .take_while(|&&b| b == 0 || b.is_ascii_whitespace());
        let line = &line[blank.count()..];
        if line.is_empty() {
            return Ok(None);
        }
        let (client, rest) = split_at_space(line)
            .filter(|(client, _)| is_host(client))
            .ok_or(NOT_A_LOG_LINE)?;
        let (before, request) = split_after_time(rest).ok_or(NOT_A_LOG_LINE)?;
        let request = quoted(request).ok_or("the request is cut off")?;
        Ok(Some(Self {
            user: text(client),
            page: text(target(request).ok_or("the line has no request")?),
            time: if with_time {
                time(before).ok_or(NOT_A_TIME)?
            } else {
                Time(0)
            },
        }))
    }
}

fn split_at_space(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr(b' ', bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

/// Not one with colour codes, or with the file name that `grep` puts before it.
fn is_host(client: &[u8]) -> bool {
    let before_colon = client
        .iter()
        .position(|&b| b == b':')
        .map(|at| &client[..at]);
    let is_address = |start: &[u8]| {
        start
            .iter()
            .all(|b| b.is_ascii_hexdigit() || b".[".contains(b))
    };
    !client.iter().any(u8::is_ascii_control)
        && (before_colon.is_none_or(is_address) || client == b"unix:")
}

/// From `IDENT USER [TIME] "REST`, returns all up to the end of `TIME`, and `REST`.
fn split_after_time(fields: &[u8]) -> Option<(&[u8], &[u8])> {
    // A user name can hold anything, but servers escape its quotes.
    let mut quotes = memchr::memchr_iter(b'"', fields);
    let quote = quotes.find(|&at| fields[..at].ends_with(b"] "))?;
    // With an ident of `-`, further words are the user's name. Without, they mean that the line
    // has a prefix, such as a virtual host, which must not be taken for the client.
    if fields.starts_with(b"- ") {
        let names = &fields[..memrchr(b'[', &fields[..quote])?];
        if names.ends_with(b" - - ") {
            return None;
        }
    } else {
        let (_ident, rest) = split_at_space(&fields[..quote])?;
        split_at_space(rest)?.1.strip_prefix(b"[")?;
    }
    Some((&fields[..quote - "] ".len()], &fields[quote + 1..]))
}

/// What follows the last `[`, in the common format or in that of nginx's `$time_iso8601`.
fn time(fields: &[u8]) -> Option<Time> {
    let time = &fields[memrchr(b'[', fields)? + 1..];
    let common = Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", time).ok();
    common
        .or_else(|| str::from_utf8(time).ok()?.parse().ok())
        .map(Time::from)
}

/// The bytes up to the first quote that is not escaped.
fn quoted(bytes: &[u8]) -> Option<&[u8]> {
    let mut end = 0;
    loop {
        end += memchr2(b'"', b'\\', bytes.get(end..)?)?;
        if bytes[end] == b'"' {
            return Some(&bytes[..end]);
        }
        end += 2;
    }
}

/// The target of `METHOD TARGET HTTP/1.1`. It may hold spaces, and HTTP/0.9 names no protocol.
fn target(request: &[u8]) -> Option<&[u8]> {
    let method = request
        .iter()
        .take_while(|&&b| b.is_ascii_alphabetic() || b == b'-' || b == b'_');
    let rest = match request.split_at(method.count()) {
        ([_, ..], [b' ', rest @ ..]) => rest,
        _ => return None,
    };
    let target = match memrchr(b' ', rest) {
        Some(at) if rest[at + 1..].starts_with(b"HTTP/") => rest[..at].trim_ascii(),
        _ if rest.starts_with(b"/") => rest,
        _ => return None,
    };
    (!target.is_empty()).then_some(target)
}

fn text(bytes: &[u8]) -> Text {
    Line::new(bytes).text().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(start: &str, rest: &str) -> Result<(String, String), &'static str> {
        let line = format!("{start} [17/May/2015:10:05:03 +0000] {rest}");
        let visit = Visit::parse(line.as_bytes(), true)?.unwrap();
        Ok((visit.user.into(), visit.page.into()))
    }

    #[test]
    fn the_page_is_the_target_as_written() {
        for (rest, page) in [
            (r#""GET /a?b=%20 HTTP/1.1" 200 5"#, "/a?b=%20"),
            (r#""GET /a HTTP/2.0" 200 5 "-" "Mozilla/5.0 (cut o"#, "/a"),
            (r#""GET /say\"hi\" HTTP/1.1" 404 5"#, r#"/say\"hi\""#),
            (r#""GET /back\\" 404 5"#, r"/back\\"),
            (r#""GET /two words HTTP/1.1" 400 5"#, "/two words"),
            (r#""OPTIONS * HTTP/1.0" 200 -"#, "*"),
            (
                r#""CONNECT example.com:443 HTTP/1.1" 405 5"#,
                "example.com:443",
            ),
            (r#""M-SEARCH * HTTP/1.1" 400 5"#, "*"),
            (r#""GET /old" 200 5"#, "/old"),
        ] {
            assert_eq!(
                parse("192.0.2.1 - -", rest),
                Ok(("192.0.2.1".into(), page.into()))
            );
        }
    }

    #[test]
    fn the_user_is_the_client_whatever_name_it_gave() {
        for start in [
            "2001:db8::1 - -",
            "\x00\x002001:db8::1 - -",
            "2001:db8::1 id ann",
            "2001:db8::1 - ann [b] \\\"c",
            "2001:db8::1 - \"\"",
        ] {
            assert_eq!(
                parse(start, r#""GET / HTTP/1.1""#),
                Ok(("2001:db8::1".into(), "/".into()))
            );
        }
    }

    #[test]
    fn a_line_without_a_request_says_so() {
        for rest in [
            r#""-" 408 0"#,
            r#""" 400 0"#,
            r#""\x16\x03\x01 \x02" 400 0"#,
            r#""GET  HTTP/1.1""#,
            r#""hello there""#,
        ] {
            assert_eq!(parse("192.0.2.1 - -", rest), Err("the line has no request"));
        }
        assert_eq!(
            parse("192.0.2.1 - -", r#""GET /a"#),
            Err("the request is cut off")
        );
    }

    #[test]
    fn a_prefix_is_not_taken_for_the_client() {
        for start in [
            "example.com:80 192.0.2.1 - -",
            "example.com - 192.0.2.1 - -",
            "access.log:192.0.2.1 - -",
            "\u{1b}[32m192.0.2.1 - -",
            "May 17 10:05:03 web nginx: 192.0.2.1 - -",
        ] {
            assert_eq!(
                parse(start, r#""GET / HTTP/1.1" 200 5"#),
                Err(NOT_A_LOG_LINE)
            );
        }
    }
}
