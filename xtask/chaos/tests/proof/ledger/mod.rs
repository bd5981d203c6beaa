//! The checker outside the cluster: it gives out one topology's input, and judges its output.

mod book;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

pub use book::Book;
use parking_lot::{Mutex, MutexGuard};

pub struct Ledger {
    pub socket: PathBuf,
    book: Arc<Mutex<Book>>,
}

impl Ledger {
    pub fn open(socket: &Path) -> Self {
        let listener = UnixListener::bind(socket).unwrap();
        let book = Arc::default();
        let shared = Arc::downgrade(&book);
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                if shared.strong_count() == 0 {
                    return;
                }
                let book = shared.clone();
                std::thread::spawn(move || serve(&stream, &book));
            }
        });
        Self {
            socket: socket.into(),
            book,
        }
    }

    /// Fails the test if any output so far was wrong.
    #[track_caller]
    pub fn book(&self) -> MutexGuard<'_, Book> {
        let book = self.book.lock();
        if let Some(violation) = &book.violation {
            panic!("{}: {violation}", self.socket.display());
        }
        book
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        // The listener wakes, finds no book, and ends.
        drop(std::mem::take(&mut self.book));
        _ = UnixStream::connect(&self.socket);
    }
}

fn serve(mut stream: &UnixStream, book: &Weak<Mutex<Book>>) -> Option<()> {
    for line in BufReader::new(stream).lines() {
        // A worker that is killed may leave half a request.
        let request = serde_json::from_str(&line.ok()?).ok()?;
        let answer = book.upgrade()?.lock().answer(request);
        stream.write_all(format!("{answer}\n").as_bytes()).ok()?;
    }
    Some(())
}
