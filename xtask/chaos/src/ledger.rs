//! The client of a ledger.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rainband::Failure;
use rainband_chaos::Request;
use serde::de::DeserializeOwned;

pub struct Ledger {
    socket: PathBuf,
    connection: Mutex<Option<BufReader<UnixStream>>>,
}

impl Ledger {
    pub fn at(socket: &Path) -> Self {
        Self {
            socket: socket.into(),
            connection: Mutex::default(),
        }
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Failure> {
        self.exchange(request).map_err(Failure::retry)
    }

    pub fn note(&self, text: String) -> Result<(), Failure> {
        self.ask(&Request::Note(text))
    }

    fn exchange<T: DeserializeOwned>(&self, request: &Request) -> io::Result<T> {
        let mut kept = self.connection.lock();
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => BufReader::new(UnixStream::connect(&self.socket)?),
        };
        let line = serde_json::to_string(request)? + "\n";
        connection.get_mut().write_all(line.as_bytes())?;
        let mut answer = String::new();
        connection.read_line(&mut answer)?;
        let answer = serde_json::from_str(&answer)?;
        *kept = Some(connection);
        Ok(answer)
    }
}
