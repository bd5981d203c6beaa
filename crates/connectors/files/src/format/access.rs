//! The common and combined log formats of Apache and nginx.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use memchr::{memchr, memchr2, memrchr};
use rainband_core::Time;

const NOT_A_LOG_LINE: &str =
    "not in the common or combined log format: CLIENT - USER [TIME] \"REQUEST\" ...";
const NOT_A_TIME: &str =
    "the time is not like [17/May/2015:10:05:03 +0000] or [2015-05-17T10:05:03Z]";

/// A line of an access log. Each part is read when it is asked for, and is as the server wrote it.
///
/// ```
/// let line = br#"192.0.2.1 - ann [17/May/2015:10:05:03 +0000] "GET /a HTTP/1.1" 200 5"#;
/// let line = rainband::files::AccessLine::parse(line).unwrap().unwrap();
/// assert_eq!(line.request().unwrap()[1], b"/a");
/// assert_eq!(line.response().unwrap().status, 200);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct AccessLine<'a> {
    client: &'a [u8],
    /// `IDENT USER [TIME`
    middle: &'a [u8],
    request: &'a [u8],
    rest: &'a [u8],
}

/// What follows the request in an [`AccessLine`]. A part that is `-` or is not there is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response<'a> {
    /// Its status code.
    pub status: u16,
    /// The size of its body.
    pub bytes: u64,
    /// In the combined format.
    pub referrer: Option<&'a [u8]>,
    /// In the combined format. If the line is cut off in it, as much as there is.
    pub agent: Option<&'a [u8]>,
}

impl<'a> AccessLine<'a> {
    /// Reads as far as the end of the request. A blank line is `None`.
    #[inline]
    pub fn parse(line: &'a [u8]) -> Result<Option<Self>, &'static str> {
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
        let (middle, rest) = split_after_time(rest).ok_or(NOT_A_LOG_LINE)?;
        let request = quoted(rest).ok_or("the request is cut off")?;
        Ok(Some(Self {
            client,
            middle,
            request,
            rest: &rest[request.len() + 1..],
        }))
    }

    /// The client's address.
    #[inline]
    pub fn client(&self) -> &'a [u8] {
        self.client
    }

    /// The name that the client logged in with.
    #[inline]
    pub fn user(&self) -> Option<&'a [u8]> {
        let (_ident, user) = split_at_space(&self.middle[..memrchr(b'[', self.middle)?])?;
        given(user.trim_ascii())
    }

    /// In the common format, or in that of nginx's `$time_iso8601`.
    #[inline]
    pub fn time(&self) -> Result<Time, &'static str> {
        let time = &self.middle[memrchr(b'[', self.middle).ok_or(NOT_A_TIME)? + 1..];
        (common_time(time))
            .or_else(|| Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", time).ok())
            .or_else(|| str::from_utf8(time).ok()?.parse().ok())
            .map(Time::from)
            .ok_or(NOT_A_TIME)
    }

    /// The method, the target and the protocol, unless the client sent no request. The target may
    /// hold spaces, and HTTP/0.9 has an empty protocol.
    #[inline]
    pub fn request(&self) -> Option<[&'a [u8]; 3]> {
        let is_of_method = |&&b: &&u8| b.is_ascii_alphabetic() || b == b'-' || b == b'_';
        let (method, rest) = match self
            .request
            .split_at(self.request.iter().take_while(is_of_method).count())
        {
            (method @ [_, ..], [b' ', rest @ ..]) => (method, rest),
            _ => return None,
        };
        let (target, protocol) = match memrchr(b' ', rest) {
            Some(at) if rest[at + 1..].starts_with(b"HTTP/") => {
                (rest[..at].trim_ascii(), &rest[at + 1..])
            }
            _ if rest.starts_with(b"/") => (rest, &b""[..]),
            _ => return None,
        };
        (!target.is_empty()).then_some([method, target, protocol])
    }

    /// What follows the user agent is ignored.
    #[inline]
    pub fn response(&self) -> Result<Response<'a>, &'static str> {
        let word = |bytes: &'a [u8]| {
            let bytes = bytes.trim_ascii_start();
            bytes.split_at(bytes.iter().take_while(|&&b| b != b' ').count())
        };
        let in_quotes = |bytes: &'a [u8]| {
            let inside = bytes.strip_prefix(b" \"")?;
            let text = quoted(inside).unwrap_or(inside);
            Some((text, inside.get(text.len() + 1..).unwrap_or_default()))
        };
        let (status, rest) = word(self.rest);
        let (size, rest) = word(rest);
        let referrer = in_quotes(rest);
        let agent = referrer.and_then(|(_, rest)| in_quotes(rest));
        let status = Some(status)
            .filter(|status| status.len() == 3)
            .and_then(number);
        Ok(Response {
            status: status.ok_or("no status code follows the request")? as u16,
            bytes: given(size)
                .map_or(Some(0), number)
                .ok_or("no size follows the status code")?,
            referrer: referrer.and_then(|(text, _)| given(text)),
            agent: agent.and_then(|(text, _)| given(text)),
        })
    }
}

fn given(part: &[u8]) -> Option<&[u8]> {
    (part != b"-").then_some(part)
}

#[inline]
fn number(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, &digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| 10 * sum + u64::from(digit - b'0'))
    };
    // So few digits cannot overflow.
    (1..=19)
        .contains(&digits.len())
        .then(|| digits.iter().try_fold(0, add))?
}

/// `17/May/2015:10:05:03 +0000` by its places, since `strptime` would be most of a line's time.
#[inline]
fn common_time(text: &[u8]) -> Option<Timestamp> {
    const MONTHS: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDec";
    let text: &[u8; 26] = text.try_into().ok()?;
    let two = |at: usize| number(&text[at..at + 2]).map(|number| number as i8);
    let month = MONTHS.chunks(3).position(|name| *name == text[3..6])? as i8 + 1;
    let sign = match [2, 6, 11, 14, 17, 20, 21].map(|at| text[at]) {
        [b'/', b'/', b':', b':', b':', b' ', b'+'] => 1,
        [b'/', b'/', b':', b':', b':', b' ', b'-'] => -1,
        _ => return None,
    };
    let year = number(&text[7..11])? as i16;
    let local = DateTime::new(year, month, two(0)?, two(12)?, two(15)?, two(18)?, 0).ok()?;
    let offset = sign * (3600 * i32::from(two(22)?) + 60 * i32::from(two(24)?));
    Offset::from_seconds(offset).ok()?.to_timestamp(local).ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn line(time: &str, rest: &str) -> String {
        format!("192.0.2.1 - - [{time}] \"GET / HTTP/1.1\"{rest}")
    }

    #[test]
    fn a_time_has_its_offset() {
        for time in [
            "17/May/2015:10:05:03 +0000",
            "17/May/2015:06:35:03 -0330",
            "17/MAY/2015:19:05:03 +0900",
            "2015-05-17T10:05:03Z",
        ] {
            let line = line(time, "");
            let time = AccessLine::parse(line.as_bytes()).unwrap().unwrap().time();
            assert_eq!(time, Ok(Time(1_431_857_103_000)));
        }
        let line = line("31/Feb/2015:10:05:03 +0000", "");
        assert_eq!(
            AccessLine::parse(line.as_bytes()).unwrap().unwrap().time(),
            Err(NOT_A_TIME)
        );
    }

    #[test]
    fn the_response_is_read_as_far_as_it_goes() {
        let response =
            |status, bytes, referrer: Option<&'static str>, agent: Option<&'static str>| {
                Ok(Response {
                    status,
                    bytes,
                    referrer: referrer.map(str::as_bytes),
                    agent: agent.map(str::as_bytes),
                })
            };
        for (rest, expected) in [
            (" 304 -", response(304, 0, None, None)),
            (
                r#" 200 5 "/from" "a \"b\"" 0.003"#,
                response(200, 5, Some("/from"), Some(r#"a \"b\""#)),
            ),
            (
                r#" 200 5 "-" "cut o"#,
                response(200, 5, None, Some("cut o")),
            ),
            (" 20", Err("no status code follows the request")),
            (" 200", Err("no size follows the status code")),
            (
                " 200 99999999999999999999999",
                Err("no size follows the status code"),
            ),
        ] {
            let line = line("17/May/2015:10:05:03 +0000", rest);
            assert_eq!(
                AccessLine::parse(line.as_bytes())
                    .unwrap()
                    .unwrap()
                    .response(),
                expected
            );
        }
    }
}
