use std::time::{Duration, SystemTime};

use super::Time;

/// A tuple dated further ahead of the clock is wrong. An alarm that sets itself again would ring
/// all the way there.
const FURTHEST_BELIEVED: Duration = Duration::from_hours(24);

/// How a stream is sorted: the tuples of each key come in order of their time.
pub(crate) struct Sorting<T> {
    pub key_hash: Box<dyn Fn(&T) -> u64 + Send + Sync>,
    pub time: Box<dyn Fn(&T) -> Time + Send + Sync>,
}

impl<T> Sorting<T> {
    /// Whether this tuple shows that the key with this hash has no more before `time`. It does not
    /// if the stream was sorted under another key.
    pub(crate) fn has_reached(&self, time: Time, tuple: &T, key_hash: u64) -> bool {
        let own = (self.time)(tuple);
        time <= own
            && (self.key_hash)(tuple) == key_hash
            && own <= Time::from(SystemTime::now()) + FURTHEST_BELIEVED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tuple_dated_far_ahead_shows_nothing() {
        let sorting = Sorting {
            key_hash: Box::new(|_| 7),
            time: Box::new(|time: &Time| *time),
        };
        let now = Time::from(SystemTime::now());
        assert!(sorting.has_reached(Time(0), &now, 7));
        assert!(!sorting.has_reached(Time(0), &(now + 2 * FURTHEST_BELIEVED), 7));
    }
}
