//! JSON Lines.

use std::marker::PhantomData;

use rainband_core::{Failure, Tuple, catch_panics};
use serde::de::IgnoredAny;

use super::{Line, Notes, Parse};

/// The format with one JSON value on each line.
pub struct JsonLines<T>(PhantomData<fn() -> T>);

impl<T> JsonLines<T> {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T: Tuple> Parse for JsonLines<T> {
    type Out = T;

    #[inline(always)]
    fn parse(&self, line: Line<'_>, notes: &mut Notes) -> Result<Option<T>, Failure> {
        if line.bytes.trim_ascii_start().is_empty() {
            return Ok(None);
        }
        let is_first = std::mem::take(&mut notes.is_at_start);
        let text = str::from_utf8(line.bytes)
            .map_err(|_| Failure::reject("the line is not UTF-8; save the file as UTF-8"))?;
        catch_panics(|| {
            serde_json::from_str(text)
                .map(Some)
                .map_err(|error| explain(text.trim(), &error, is_first))
        })
    }
}

#[cold]
fn explain(line: &str, error: &serde_json::Error, is_first: bool) -> Failure {
    let is_open = serde_json::from_str::<IgnoredAny>(line).is_err_and(|error| error.is_eof());
    let is_array = (line.strip_prefix('['))
        .is_some_and(|rest| rest.is_empty() || rest.trim_start().starts_with('{'));
    if is_first && is_array {
        Failure::stop("this is a JSON array, and not JSON Lines; `jq -c '.[]'` converts it")
    } else if is_first && is_open && line.ends_with(['{', '[']) {
        Failure::stop("this is pretty-printed JSON, and not JSON Lines; `jq -c .` converts it")
    } else {
        // The parser has seen only this line, so its line number would mislead.
        Failure::reject(
            error
                .to_string()
                .replace(" at line 1 column ", " at column "),
        )
    }
}
