use super::Time;

/// How a stream is sorted: the tuples of each key come in order of their time.
pub(crate) struct Sorting<T> {
    pub key_hash: Box<dyn Fn(&T) -> u64 + Send + Sync>,
    pub time: Box<dyn Fn(&T) -> Time + Send + Sync>,
}

impl<T> Sorting<T> {
    /// Whether this tuple shows that the key with this hash has no more before `time`. It does not
    /// if the stream was sorted under another key.
    pub(crate) fn has_reached(&self, time: Time, tuple: &T, key_hash: u64) -> bool {
        time <= (self.time)(tuple) && (self.key_hash)(tuple) == key_hash
    }
}
