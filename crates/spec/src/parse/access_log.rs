//! A line of an access log as a record.

use std::sync::Arc;

use rainband_core::Text;
use rainband_files::{AccessLine, Line};
use rainband_record::{Datum, Record};

use crate::time::shown;

pub(super) const NAMES: [&str; 10] = [
    "client", "user", "time", "method", "path", "query", "status", "bytes", "referrer", "agent",
];

pub(super) type Names = [Text; NAMES.len()];

/// A client that sent no request has no method and no path.
#[inline]
pub(super) fn read(bytes: &[u8], names: &Names) -> Result<Option<Record>, &'static str> {
    let whole = Line::new(bytes).text();
    let Some(line) = AccessLine::parse(whole.as_bytes())? else {
        return Ok(None);
    };
    let (time, response) = (line.time()?, line.response()?);
    // Each part ends at ASCII, so it is text if the line is.
    let as_text =
        |part: &[u8]| &whole[part.as_ptr().addr() - whole.as_ptr().addr()..][..part.len()];
    let request = line
        .request()
        .map(|[method, target, _]| (as_text(method), as_text(target)));
    let (method, target) = request.unzip();
    let (path, query) = match target.and_then(|target| target.split_once('?')) {
        Some((path, query)) => (Some(path), Some(query)),
        None => (target, None),
    };
    Ok(Some(Record::of_shared(Arc::new([
        (names[0].clone(), as_text(line.client()).into()),
        (names[1].clone(), line.user().map(as_text).into()),
        (names[2].clone(), shown(time)),
        (names[3].clone(), method.into()),
        (names[4].clone(), path.into()),
        (names[5].clone(), query.into()),
        (names[6].clone(), Datum::Int(response.status.into())),
        (names[7].clone(), response.bytes.into()),
        (names[8].clone(), response.referrer.map(as_text).into()),
        (names[9].clone(), response.agent.map(as_text).into()),
    ]))))
}
