//! Counts the words of growing files, and answers for the counts meanwhile.
//!
//! ```sh
//! cargo run --bin words -- README.md &
//! curl -d 'stream processor' localhost:7246/drpc/words
//! ```

use rainband::aggregate::{count, sum};
use rainband::{Text, files};

fn main() -> std::process::ExitCode {
    rainband::main(|t| {
        let counts = t
            .source("lines", files::follow(rainband::args()))
            .flat_map("split", |line, out| {
                line.split_whitespace()
                    .for_each(|w| out.emit(Text::from(w)))
            })
            .key_by(|word| word)
            .persistent_aggregate("counts", count());

        t.function("words")
            .flat_map("asked", |text, out| {
                text.split_whitespace()
                    .for_each(|w| out.emit(Text::from(w)))
            })
            .query("look-up", &counts.queryable(), |word| word)
            .aggregate(
                "sum",
                sum(|(_, count): &(Text, Option<u64>)| count.unwrap_or(0)),
            )
            .reply();
    })
}
