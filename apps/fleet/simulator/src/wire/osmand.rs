//! OsmAnd's requests, over HTTP/1.1 on a connection that is kept.

use std::fmt;
use std::io::Write;

use fleet_protocols::Fix;

use super::{Answer, Heard, Speaker, kmh, timestamp};

const KMH_IN_A_KNOT: f64 = 1.852;

pub fn query(speaker: &Speaker, fix: &Fix, out: &mut Vec<u8>) {
    let (lat, lon) = degrees(fix);
    add(
        out,
        format_args!(
            "GET /?id={}&timestamp={}&lat={lat:.7}&lon={lon:.7}&speed={:.3}&bearing={}&altitude={}\
             &ignition={}&rpm={}&odometer={}",
            speaker.identity,
            fix.time,
            kmh(fix) / KMH_IN_A_KNOT,
            fix.heading.unwrap_or(0),
            fix.altitude_m.unwrap_or(0),
            fix.ignition == Some(true),
            fix.rpm.unwrap_or(0),
            fix.odometer_m.unwrap_or(0),
        ),
    );
    if fix.badge.is_some() {
        add(out, format_args!("&driverUniqueId={}", speaker.key));
    }
    add(
        out,
        format_args!(" HTTP/1.1\r\nHost: {}\r\n\r\n", speaker.service),
    );
}

/// As a phone sends it, which knows nothing of the engine.
pub fn json(speaker: &Speaker, fix: &Fix, out: &mut Vec<u8>) {
    let (lat, lon) = degrees(fix);
    let start = out.len();
    add(
        out,
        format_args!(
            "{{\"device_id\":\"{}\",\"location\":{{\"timestamp\":\"{:.3}\",\"coords\":{{\
             \"latitude\":{lat:.7},\"longitude\":{lon:.7},\"speed\":{:.3},\"heading\":{},\
             \"accuracy\":5,\"altitude\":{}}},\"is_moving\":{},\"odometer\":{},\"extras\":{{",
            speaker.identity,
            timestamp(fix),
            kmh(fix) / 3.6,
            fix.heading.unwrap_or(0),
            fix.altitude_m.unwrap_or(0),
            kmh(fix) > 0.0,
            fix.odometer_m.unwrap_or(0),
        ),
    );
    if fix.badge.is_some() {
        add(out, format_args!("\"driverUniqueId\":\"{}\"", speaker.key));
    }
    out.extend(b"}}}");
    let body_bytes = out.len() - start;
    add(
        out,
        format_args!(
            "POST / HTTP/1.1\r\nHost: {}\r\nContent-Type: application/json\r\n\
             Content-Length: {body_bytes}\r\n\r\n",
            speaker.service
        ),
    );
    // The head needs the body's length, and goes before it.
    out[start..].rotate_left(body_bytes);
}

pub fn hear(input: &[u8]) -> Heard {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut response = httparse::Response::new(&mut headers);
    let parsed = response.parse(input);
    let parsed = parsed.map_err(|error| format!("the answer is not HTTP: {error}"))?;
    let httparse::Status::Complete(head_bytes) = parsed else {
        return Ok(None);
    };
    let body_bytes = (response.headers.iter())
        .find(|header| header.name.eq_ignore_ascii_case("content-length"))
        .and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
    let Some(body) = input[head_bytes..].get(..body_bytes.unwrap_or(0)) else {
        return Ok(None);
    };
    match response.code.unwrap_or(0) {
        200..300 => Ok(Some((Answer::Taken(None), head_bytes + body.len()))),
        status => Err(format!(
            "HTTP status {status} {}",
            String::from_utf8_lossy(body).trim()
        )),
    }
}

fn degrees(fix: &Fix) -> (f64, f64) {
    (fix.position).map_or((0.0, 0.0), |at| (at.lat_degrees(), at.lon_degrees()))
}

fn add(out: &mut Vec<u8>, text: fmt::Arguments) {
    out.write_fmt(text).expect("a vector takes all");
}
