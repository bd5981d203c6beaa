//! Follows the openings and closings of the spool's files, as Linux reports them.
//!
//! Unlike `/proc`, that shows the writers of other users and other containers, but only those that
//! open a file after the watch has begun.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

pub(super) struct Watch {
    events: Option<OwnedFd>,
    files: HashMap<OsString, Use>,
}

/// An opening does not say what it is for, and a hard link is made without one.
#[derive(Clone, Copy)]
enum Use {
    Made,
    MadeAndOpened,
    Opened,
    Written,
}

impl Watch {
    pub(super) fn new(directory: &Path) -> Self {
        let wanted = WatchFlags::CREATE
            | WatchFlags::OPEN
            | WatchFlags::MODIFY
            | WatchFlags::CLOSE
            | WatchFlags::MOVE
            | WatchFlags::DELETE
            | WatchFlags::EXCL_UNLINK;
        let events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC)
            .and_then(|events| inotify::add_watch(&events, directory, wanted).map(|_| events))
            .inspect_err(|error| {
                let spool = directory.display();
                log::warn!(
                    "cannot watch {spool} for writers of other users or containers: {error}"
                );
            });
        Self {
            events: events.ok(),
            files: HashMap::new(),
        }
    }

    /// Takes in what has happened since the last call.
    pub(super) fn catch_up(&mut self) {
        let Some(events) = &self.events else { return };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = events.next() {
            // A closing that was lost would hold its file up.
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                self.files.clear();
            }
            let Some(name) = event
                .file_name()
                .map(|name| OsStr::from_bytes(name.to_bytes()))
            else {
                continue;
            };
            match after(self.files.get(name).copied(), event.events()) {
                Some(now) => self.files.insert(name.into(), now),
                None => self.files.remove(name),
            };
        }
    }

    pub(super) fn has_writer(&self, name: &OsStr) -> bool {
        matches!(
            self.files.get(name),
            Some(Use::MadeAndOpened | Use::Written)
        )
    }
}

fn after(before: Option<Use>, event: ReadFlags) -> Option<Use> {
    match (before, event) {
        (_, ReadFlags::CREATE) => Some(Use::Made),
        (Some(Use::Made), ReadFlags::OPEN) => Some(Use::MadeAndOpened),
        (None, ReadFlags::OPEN) | (Some(Use::MadeAndOpened), ReadFlags::CLOSE_NOWRITE) => {
            Some(Use::Opened)
        }
        (Some(Use::MadeAndOpened | Use::Opened), ReadFlags::MODIFY) => Some(Use::Written),
        (_, ReadFlags::OPEN | ReadFlags::MODIFY | ReadFlags::CLOSE_NOWRITE) => before,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_has_a_writer_from_its_making_to_its_closing_whoever_reads_it() {
        let directory = tempfile::tempdir().unwrap();
        let (path, mut watch) = (
            |name| directory.path().join(name),
            Watch::new(directory.path()),
        );
        let mut has_writer = |name: &str| {
            watch.catch_up();
            watch.has_writer(name.as_ref())
        };
        let mut writer = File::create(path("a")).unwrap();
        assert!(has_writer("a"));
        writer.write_all(b"half").unwrap();
        fs::read(path("a")).unwrap();
        assert!(has_writer("a"));
        drop(writer);
        assert!(!has_writer("a"));

        let mut appender = File::options().append(true).open(path("a")).unwrap();
        appender.write_all(b"more").unwrap();
        assert!(has_writer("a"));
        drop(appender);

        fs::hard_link(path("a"), path("link")).unwrap();
        fs::read(path("link")).unwrap();
        assert!(!has_writer("a") && !has_writer("link"));
    }
}
