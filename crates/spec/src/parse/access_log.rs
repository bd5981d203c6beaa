//! A line of an access log as a record.

use rainband_core::Text;
use rainband_files::{AccessLine, Line};
use rainband_record::{Datum, Record};

use crate::time::shown;

pub(super) const NAMES: [&str; 10] = [
    "client", "user", "time", "method", "path", "query", "status", "bytes", "referrer", "agent",
];

/// `names` are the [`NAMES`]. A client that sent no request has no method and no path.
#[inline]
pub(super) fn read(line: &[u8], names: &[Text]) -> Result<Option<Record>, &'static str> {
    let Some(line) = AccessLine::parse(line)? else {
        return Ok(None);
    };
    let (time, response) = (line.time()?, line.response()?);
    let (method, target) = line
        .request()
        .map(|[method, target, _]| (method, target))
        .unzip();
    let (path, query) = match target.and_then(|target| target.iter().position(|&b| b == b'?')) {
        Some(at) => (
            target.map(|target| &target[..at]),
            target.map(|target| &target[at + 1..]),
        ),
        None => (target, None),
    };
    let text =
        |bytes: Option<&[u8]>| Datum::from(bytes.map(|bytes| Text::from(Line::new(bytes).text())));
    let values: [Datum; NAMES.len()] = [
        text(Some(line.client())),
        text(line.user()),
        shown(time),
        text(method),
        text(path),
        text(query),
        Datum::Int(response.status.into()),
        response.bytes.into(),
        text(response.referrer),
        text(response.agent),
    ];
    Ok(Some(Record::of_distinct(names.iter().cloned().zip(values))))
}
