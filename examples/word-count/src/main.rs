//! Counts the words of the files named as arguments.

use rainband::{Text, files};

fn main() -> std::process::ExitCode {
    rainband::main(|t| {
        t.source("lines", files::lines(rainband::args()))
            .flat_map("split", |line, out| {
                line.split_whitespace()
                    .for_each(|w| out.emit(Text::from(w)))
            })
            .key_by(|word| word)
            .total("count")
            .print("print");
    })
}
