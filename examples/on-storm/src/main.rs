//! `on-storm` runs it here. `on-storm export storm` writes what Apache Storm needs to run it.

use std::time::Duration;

use rainband::{Bolt, Failure, Next, PerKey, Replay, Spout, SpoutOutput, Task, Text};
use serde::{Deserialize, Serialize};

const SENTENCES: [&str; 3] = [
    "the rain in spain",
    "stays mainly in the plain",
    "come rain or shine",
];

#[derive(Default)]
struct Sentences(usize);

impl Spout for Sentences {
    type Out = Text;
    type Id = usize;

    fn next(&mut self, out: &mut SpoutOutput<Text, usize>) -> Result<Next, Failure> {
        self.0 += 1;
        out.emit_with_id(SENTENCES[self.0 % SENTENCES.len()].into(), self.0);
        Ok(Next::After(Duration::from_millis(100)))
    }
}

/// In a Java topology, these are the names of its tuples' fields.
#[derive(Clone, Serialize, Deserialize)]
struct Word {
    word: Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Count {
    word: Text,
    count: u64,
}

struct Counter;

impl Bolt for Counter {
    type In = Word;
    type Out = Count;
    type State = PerKey<Text, u64>;

    fn execute(&self, Word { word }: &Word, task: &mut Task<Self>) -> Result<(), Failure> {
        let count = task.state.value();
        *count += 1;
        task.out.emit(Count {
            word: word.clone(),
            count: *count,
        });
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    rainband::main(|t| {
        let words = t
            .spout("sentences", || Replay::new(Sentences::default()))
            .flat_map("split", |sentence, out| {
                sentence
                    .split(' ')
                    .for_each(|word| out.emit(Word { word: word.into() }));
            });
        let counts = t
            .bolt("count", Counter)
            .parallelism(2)
            .input(words.fields(|word| &word.word));
        counts.print("print");
    })
}
