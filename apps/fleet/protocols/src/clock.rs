//! Times that name no zone.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::Millis;

/// A device's, as one message arrives.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    pub zone: &'a TimeZone,
    pub received: Millis,
}

impl Clock<'_> {
    /// A time that comes twice, as clocks go back, is the second if the message has arrived about
    /// then. Of one that was stored for longer nothing can be told, and it is the first.
    pub fn read(self, local: DateTime) -> Option<Timestamp> {
        let both = self.zone.to_ambiguous_timestamp(local);
        let (first, second) = (both.compatible().ok()?, both.later().ok()?);
        let apart = second.as_millisecond().abs_diff(first.as_millisecond());
        let is_second = second.as_millisecond().abs_diff(self.received) < apart / 2;
        Some(if is_second { second } else { first })
    }
}
