//! Where code, state and dead letters are kept: a bucket, or a directory that all nodes share.

mod directory;
mod s3;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use crate::Error;

/// Objects by key. A key's parts are joined by `/`, and what has been put is durable.
pub(crate) trait Store: Send + Sync {
    /// As it is given to a node.
    fn url(&self) -> &str;

    /// The rest of each key that starts with `folder/`, with its object's size.
    fn list(&self, folder: &str) -> io::Result<Vec<(String, u64)>>;

    fn size(&self, key: &str) -> io::Result<u64>;

    /// All of an object, or a part that is not empty.
    fn get(&self, key: &str, part: Option<Range<u64>>) -> io::Result<Box<dyn Read>>;

    /// Whole or not at all.
    fn put(&self, key: &str, content: Content<'_>) -> io::Result<()>;

    fn remove(&self, key: &str) -> io::Result<()>;
}

pub(crate) enum Content<'a> {
    Pieces(&'a [&'a [u8]]),
    File(&'a File),
}

/// Checks the form of `url`, and connects to nothing.
pub(crate) fn open(url: &str) -> Result<Arc<dyn Store>, Error> {
    Ok(match url.split_once("://") {
        Some(("s3", _)) => Arc::new(s3::Bucket::open(url)?),
        Some(("file", path)) => Arc::new(directory::Directory::open(path)?),
        None => Arc::new(directory::Directory::open(url)?),
        Some(_) => {
            return Err(Error::Invalid(format!(
                "`{url}` is no store, which is s3://BUCKET/PREFIX or a directory that all nodes share"
            )));
        }
    })
}

pub(crate) fn code_key(digest: &str) -> String {
    format!("code/{digest}.tar")
}

pub(crate) fn state_folder(topology: &str) -> String {
    format!("state/{topology}")
}

pub(crate) fn letters_folder(topology: &str) -> String {
    format!("dead-letters/{topology}")
}
