use super::{Reading, Time};

/// How a stream is sorted: the tuples of each key come in order of their time.
pub(crate) struct Sorting<T> {
    pub key_hash: Box<dyn Fn(&T) -> u64 + Send + Sync>,
    pub time: Box<dyn Fn(&T) -> Time + Send + Sync>,
}

impl<T> Sorting<T> {
    /// Whether this tuple shows that the key with this hash has no more before `time`. It does not
    /// if the stream was sorted under another key; nor if it is dated far ahead, as an alarm that
    /// sets itself again would ring all the way there.
    pub(crate) fn has_reached(
        &self,
        time: Time,
        tuple: &T,
        key_hash: u64,
        read_clocks: impl FnOnce() -> Reading,
    ) -> bool {
        let own = (self.time)(tuple);
        time <= own && (self.key_hash)(tuple) == key_hash && !read_clocks().is_far_ahead(own)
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
        let clocks = || Reading {
            now: 0,
            date: Some(Time(0)),
        };
        let day = 24 * 3_600_000;
        assert!(sorting.has_reached(Time(0), &Time(day), 7, clocks));
        assert!(!sorting.has_reached(Time(0), &Time(day + 1), 7, clocks));
    }
}
