//! W1's user logic, for one process and for a cluster.

use std::ops::Deref;

use rainband::{Key, Stream, Text};
use workloads::words;

/// A string type that W1 can run on.
pub trait Word: Key + Sync + Deref<Target = str> + for<'a> From<&'a str> {}

impl Word for Text {}
impl Word for String {}

pub fn count_words<S: Word>(sentences: Stream<'_, S>) -> Stream<'_, (S, u64)> {
    sentences
        .flat_map("split", |sentence, out| {
            words(sentence).for_each(|word| out.emit(S::from(word)));
        })
        .key_by(|word| word)
        .count("count")
}
