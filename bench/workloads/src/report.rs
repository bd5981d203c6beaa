use std::fmt;

use serde::Serialize;

/// The result of a run. It displays as one line of JSON.
#[derive(Debug, Serialize)]
pub struct Report {
    /// Words, visits or tuples that reached the sinks during the window.
    pub per_second: u64,
    /// From the start of the program, making the data included, to the first tuple at a sink.
    pub first_result_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p50_us: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub p99_us: Option<f64>,
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
