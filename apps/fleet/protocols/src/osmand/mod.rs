//! OsmAnd over HTTP: a query, a form or JSON.

mod report;
mod time;

use std::borrow::Cow;

use serde_json::{Value, json};

use crate::description::{Description, NO_TIME};
use crate::{Fix, Format, Gate, MOST_FRAME_BYTES, Malformed, Millis, Protocol, Settings};
use report::Report;

/// Takes one HTTP request, whose `query` is what follows the `?`. It is to be answered with 200 and
/// an empty body when what was kept is durable. An error is the status and cause of a refusal.
///
/// Clients queue their fixes and retry the first for ever. That is right for a device that is not
/// yet registered, but a bad fix would block all after it. So the values are not judged here.
pub fn hear_request(
    query: &str,
    content_type: Option<&str>,
    body: &[u8],
    gate: &mut impl Gate,
) -> Result<(), (u16, String)> {
    if query.len() + body.len() >= MOST_FRAME_BYTES {
        return Err((
            413,
            format!("a request must have less than {MOST_FRAME_BYTES} bytes"),
        ));
    }
    let (query, body) = (query.as_bytes(), body.trim_ascii());
    let says_json = (content_type.and_then(|text| text.get(..JSON.len())))
        .is_some_and(|start| start.eq_ignore_ascii_case(JSON));
    let (format, payload, id, refusal) = if is_json(body) || (says_json && !body.is_empty()) {
        let json = parse_json(body).map_err(|cause| (400, cause.to_string()))?;
        let id = json_id(&json).or_else(|| query_id(query));
        (Format::OsmandJson, Cow::from(body), id, 404)
    } else {
        let pairs = match (query, body) {
            (pairs, []) | ([], pairs) => Cow::from(pairs),
            _ => [query, body].join(&b'&').into(),
        };
        let id = query_id(&pairs);
        (Format::OsmandQuery, pairs, id, 400)
    };

    let id = id.ok_or_else(|| {
        (
            refusal,
            "the request has no id, deviceid or device_id".to_owned(),
        )
    })?;
    let identity = Protocol::Osmand
        .identity(&id)
        .map_err(|cause| (refusal, cause))?;
    let device = gate.admit(Protocol::Osmand, &identity).ok_or_else(|| {
        (
            refusal,
            Malformed::unregistered(Protocol::Osmand, &identity).to_string(),
        )
    })?;
    gate.keep(device, format, &payload);
    Ok(())
}

const JSON: &str = "application/json";

fn is_json(body: &[u8]) -> bool {
    body.starts_with(b"{")
}

fn parse_json(body: &[u8]) -> Result<Value, Malformed> {
    serde_json::from_slice(body)
        .map_err(|error| Malformed::new(format!("the body is not JSON: {error}")))
}

fn json_id(json: &Value) -> Option<String> {
    report::scalar(&json["device_id"]).map(Cow::into_owned)
}

fn query_id(pairs: &[u8]) -> Option<String> {
    (form_urlencoded::parse(pairs).find(|(key, _)| key == "id" || key == "deviceid"))
        .map(|(_, id)| id.into_owned())
}

fn read_all(
    format: Format,
    payload: &[u8],
    settings: &Settings,
    received: Millis,
    mut each: impl FnMut(&Report, Fix),
) -> Result<(), Malformed> {
    let mut finish = |report: Report| {
        report
            .to_fix(settings, received)
            .map(|fix| each(&report, fix))
    };
    if format == Format::OsmandQuery {
        return finish(Report::of_query(payload, settings));
    }
    let json = parse_json(payload)?;
    let locations = match &json["location"] {
        Value::Array(locations) => locations,
        location => std::slice::from_ref(location),
    };
    let mut outcome = Ok(());
    for location in locations {
        outcome = outcome.and(Report::of_json(location).and_then(&mut finish));
    }
    outcome
}

pub(crate) fn decode(
    format: Format,
    payload: &[u8],
    settings: &Settings,
    received: Millis,
    fixes: &mut Vec<Fix>,
) -> Result<(), Malformed> {
    read_all(format, payload, settings, received, |_, fix| {
        fixes.push(fix)
    })
}

pub(crate) fn describe(
    input: &[u8],
    settings: &Settings,
    description: &mut Description,
) -> Result<(), Malformed> {
    let input = input.trim_ascii();
    let (format, payload, kind, id) = if is_json(input) {
        (
            Format::OsmandJson,
            input,
            "json",
            json_id(&parse_json(input)?),
        )
    } else {
        let pairs = memchr::memchr(b'?', input).map_or(input, |at| &input[at + 1..]);
        (Format::OsmandQuery, pairs, "query", query_id(pairs))
    };
    description
        .frames
        .push(json!({"kind": kind, "identity": id}));
    read_all(format, payload, settings, NO_TIME, |report, fix| {
        description.add_record(&report.navigation, &fix, json!({"badge": report.driver}));
    })
}
