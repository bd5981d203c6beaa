//! A visit, and how to read one from a line of an access log.

use rainband::files::{AccessLine, Line};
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

impl Visit {
    /// Reads the common and combined formats of Apache and nginx, as far as the request. What
    /// follows that may be anything. A blank line is no visit.
    pub fn parse(line: &[u8], with_time: bool) -> Result<Option<Self>, &'static str> {
        let Some(line) = AccessLine::parse(line)? else {
            return Ok(None);
        };
        let [_, target, _] = line.request().ok_or("the line has no request")?;
        Ok(Some(Self {
            user: text(line.client()),
            page: text(target),
            time: if with_time { line.time()? } else { Time(0) },
        }))
    }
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
            let cause = parse(start, r#""GET / HTTP/1.1" 200 5"#).unwrap_err();
            assert!(cause.starts_with("not in the common or combined log format"));
        }
    }
}
