//! Another system drops files in a directory. Each line goes into a database exactly once, and a
//! file is deleted when all of its lines are there.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use rainband::sql::{self, Database};
use rainband::{Text, files};
use serde::{Deserialize, Serialize};

/// Stores each line of each file that is dropped in SPOOL in the table records(file, line, text),
/// and then deletes the file. It runs until it is stopped.
#[derive(clap::Args)]
struct Arguments {
    /// The directory to watch
    spool: PathBuf,
    /// The path of an SQLite file, or a postgres:// URL
    database: OsString,
}

const TABLE: &str = "CREATE TABLE IF NOT EXISTS records (file TEXT NOT NULL, line BIGINT NOT NULL, text TEXT NOT NULL)";

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    file: Text,
    line: u64,
    text: Text,
}

fn main() -> ExitCode {
    rainband::main_with(
        |t,
         Arguments {
             spool,
             database: place,
         }| {
            // A file with a line that is not UTF-8 is set aside, and not deleted.
            let lines = files::spool(spool).parse(|line| {
                str::from_utf8(line.bytes())
                    .map(|text| Some((Text::from(line.file()), line.number(), Text::from(text))))
            });
            let table = database(place)
                .set_up(TABLE)
                .insert("records", ["file", "line", "text"]);
            t.source("lines", lines)
                .shuffle()
                // Work on each line goes here, where all cores share even one file.
                .map("process", |(file, line, text)| Record {
                    file: file.clone(),
                    line: *line,
                    text: text.clone(),
                })
                .sink("store", table);
        },
    )
}

fn database(place: &OsStr) -> Database {
    match place.to_str().filter(|place| place.contains("://")) {
        Some(url) => sql::postgres(url),
        None => sql::sqlite(place),
    }
}
