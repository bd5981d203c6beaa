//! The model as a program, so that its memory is not that of the process which measures engines.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use workloads::queries::{Query, model};
use workloads::survey::{self, Events, Shape};
use workloads::{Keys, Sentences};

#[derive(Parser)]
enum Command {
    /// Print the outputs and the checksum that an engine must report, as a line of JSON
    Query {
        query: Query,
        #[arg(long)]
        events: u64,
    },
    /// The same, for the survey
    Survey(survey::Options),
    /// Write the survey's events as JSON Lines, in so many files of a new directory
    Events {
        shape: Shape,
        #[arg(long)]
        events: u64,
        #[arg(long)]
        files: u64,
        directory: PathBuf,
    },
    /// Print one cycle of W1's sentences
    Sentences,
}

fn main() -> Result<()> {
    let text = match Command::parse() {
        Command::Query { query, events } => serde_json::to_string(&model::expected(query, events))?,
        Command::Survey(options) => serde_json::to_string(&survey::model::expected(options))?,
        Command::Events {
            shape,
            events,
            files,
            directory,
        } => return write_events(&Events::new(shape), events, files, &directory),
        Command::Sentences => Sentences::<String>::new(Keys::Uniform).all().join("\n"),
    };
    println!("{text}");
    Ok(())
}

fn write_events(events: &Events, count: u64, files: u64, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)?;
    for part in 0..files {
        let mut file = BufWriter::new(File::create(directory.join(format!("{part:06}.jsonl")))?);
        for number in count * part / files..count * (part + 1) / files {
            serde_json::to_writer(&mut file, &events.event::<String>(number))?;
            writeln!(file)?;
        }
        file.flush()?;
    }
    Ok(())
}
