//! Only Linux reports who opens and closes a directory's files.

use std::ffi::OsStr;
use std::path::Path;

pub(super) struct Watch;

impl Watch {
    pub(super) fn new(_: &Path) -> Self {
        Self
    }

    pub(super) fn catch_up(&mut self) {}

    pub(super) fn has_writer(&self, _: &OsStr) -> bool {
        false
    }
}
