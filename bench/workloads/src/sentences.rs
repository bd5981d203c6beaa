//! W1, word count.

use std::collections::HashSet;
use std::sync::Arc;

use crate::random::{Keys, SplitMix64};
use crate::tally::Totals;

const COUNT: usize = 65_536;
const WORDS_EACH: usize = 10;
const VOCABULARY: usize = 10_000;
/// Spreads the tasks' starting points over the cycle.
const TASK_STRIDE: usize = 40_503;

/// An endless cycle through W1's sentences. Clones share the text.
#[derive(Clone)]
pub struct Sentences<S> {
    texts: Arc<[S]>,
    position: usize,
}

impl<S: Clone + for<'a> From<&'a str>> Sentences<S> {
    pub fn new(keys: Keys) -> Self {
        let (vocabulary, sentences) = draw(keys);
        let mut text = String::new();
        let texts = sentences.map(|word_ids| {
            text.clear();
            text.extend(word_ids.iter().flat_map(|&id| [" ", &vocabulary[id]]));
            S::from(&text[1..])
        });
        Self {
            texts: texts.collect(),
            position: 0,
        }
    }

    pub fn all(&self) -> &[S] {
        &self.texts
    }

    /// The cycle as source task `task` must emit it.
    pub fn for_task(&self, task: usize) -> Self {
        Self {
            texts: Arc::clone(&self.texts),
            position: first_position(task),
        }
    }

    #[inline]
    pub fn next_sentence(&mut self) -> S {
        let sentence = self.texts[self.position].clone();
        self.position = (self.position + 1) % COUNT;
        sentence
    }
}

/// The user logic of the split stage: the same pieces as `sentence.split(' ')`.
#[inline]
pub fn words(sentence: &str) -> impl Iterator<Item = &str> {
    let mut unread = Some(sentence);
    std::iter::from_fn(move || {
        let rest = unread?;
        let space = rest.bytes().position(|byte| byte == b' ');
        unread = space.map(|space| &rest[space + 1..]);
        Some(&rest[..space.unwrap_or(rest.len())])
    })
}

/// The vocabulary, and each sentence as indices into it.
fn draw(keys: Keys) -> (Vec<String>, impl Iterator<Item = [usize; WORDS_EACH]>) {
    let mut random = SplitMix64(1);
    let mut seen = HashSet::new();
    let vocabulary = std::iter::repeat_with(|| {
        let length = 3 + random.below(8);
        random.letters(length)
    })
    .filter(|word| seen.insert(word.clone()))
    .take(VOCABULARY)
    .collect();
    let sentences = (0..COUNT).map(move |_| std::array::from_fn(|_| random.key(keys, VOCABULARY)));
    (vocabulary, sentences)
}

fn first_position(task: usize) -> usize {
    task * TASK_STRIDE % COUNT
}

/// What the sinks must have seen, worked out without the engine.
pub fn expected(keys: Keys, emitted_by_task: &[u64]) -> Totals {
    let times_emitted = |sentence: usize| -> u64 {
        let by_task = emitted_by_task.iter().enumerate().map(|(task, emitted)| {
            let emits_before_first = (sentence + COUNT - first_position(task)) % COUNT;
            emitted
                .saturating_sub(emits_before_first as u64)
                .div_ceil(COUNT as u64)
        });
        by_task.sum()
    };
    let mut occurrences = vec![0; VOCABULARY];
    for (sentence, word_ids) in draw(keys).1.enumerate() {
        let times = times_emitted(sentence);
        for id in word_ids {
            occurrences[id] += times;
        }
    }
    Totals::of_running_counts(occurrences)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_the_pieces_between_spaces() {
        for sentence in ["", " ", "one", "one two", " né  twice "] {
            assert!(words(sentence).eq(sentence.split(' ')), "{sentence:?}");
        }
    }
}
