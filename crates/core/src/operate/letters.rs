//! Reads the dead-letter file.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::replayed;
use crate::{DeadLetter, Error};

/// A dead letter, as its file has it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Letter {
    /// Its line, from 1.
    pub line: usize,
    /// What that says.
    pub letter: DeadLetter,
    /// Whether it has been replayed.
    pub is_replayed: bool,
    pub(super) name: String,
}

impl Letter {
    /// Whether it can be of the topology with this name. Several may share a file.
    pub fn is_of(&self, topology: Option<&str>) -> bool {
        self.letter
            .topology
            .as_deref()
            .is_none_or(|name| Some(name) == topology)
    }
}

/// The letters in a file, the oldest first. A file that is not there has none.
pub fn dead_letters(path: &Path) -> Result<impl Iterator<Item = Result<Letter, Error>>, Error> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        file => Some(file.map_err(|error| Error::file(path, error))?),
    };
    let replayed = replayed::names(path).map_err(|error| Error::file(path, error))?;
    let read = move |line: usize, json: &[u8]| {
        let letter = match serde_json::from_slice::<DeadLetter>(json) {
            // A crash may leave half a line, whose letter is then written again.
            Err(error) if error.is_eof() => return Ok(None),
            Err(error) => {
                return Err(Error::file(
                    path,
                    format_args!("line {line} is no dead letter: {error}"),
                ));
            }
            Ok(letter) => letter,
        };
        let name = letter.id.clone();
        let name = name.unwrap_or_else(|| format!("{:016x}", xxh3_64(json.trim_ascii())));
        Ok(Some(Letter {
            line,
            letter,
            is_replayed: replayed.contains(&name),
            name,
        }))
    };
    let lines = file
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n'));
    Ok((1..).zip(lines).filter_map(move |(line, json)| {
        let json = json.map_err(|error| Error::file(path, error));
        json.and_then(|json| read(line, &json)).transpose()
    }))
}
