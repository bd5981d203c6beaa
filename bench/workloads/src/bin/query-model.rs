//! The model as a program, so that its memory is not that of the process which measures engines.

use clap::Parser;
use workloads::queries::{Query, model};
use workloads::{Keys, Sentences};

#[derive(Parser)]
enum Command {
    /// Print the outputs and the checksum that an engine must report, as a line of JSON
    Query {
        query: Query,
        #[arg(long)]
        events: u64,
    },
    /// Print one cycle of W1's sentences
    Sentences,
}

fn main() -> anyhow::Result<()> {
    let Command::Query { query, events } = Command::parse() else {
        let cycle = Sentences::<String>::new(Keys::Uniform);
        println!("{}", cycle.all().join("\n"));
        return Ok(());
    };
    let totals = model::expected(query, events);
    println!("{}", serde_json::to_string(&totals)?);
    Ok(())
}
