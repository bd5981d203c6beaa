//! A child's standard input and output, which never block.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, read, write};

/// What a pipe holds.
pub(crate) const PIPE_BYTES: usize = 64 << 10;

pub(crate) struct Pipes {
    input: OwnedFd,
    output: OwnedFd,
}

impl Pipes {
    pub(super) fn new(input: OwnedFd, output: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&input, true)?;
        ioctl_fionbio(&output, true)?;
        Ok(Self { input, output })
    }

    /// Removes from `unsent` what fits into the pipe.
    pub(super) fn write(&self, unsent: &mut Vec<u8>) {
        match write(&self.input, unsent) {
            Ok(written) => drop(unsent.drain(..written)),
            Err(Errno::AGAIN | Errno::INTR) => {}
            // The child has gone or is deaf, as the end of its output or its silence will show.
            Err(_) => unsent.clear(),
        }
    }

    /// Adds what has come to `buffer`. Returns whether more can.
    pub(super) fn read(&self, buffer: &mut Vec<u8>) -> bool {
        buffer.reserve(PIPE_BYTES);
        matches!(
            read(&self.output, spare_capacity(buffer)),
            Ok(1..) | Err(Errno::AGAIN | Errno::INTR)
        )
    }

    /// Waits until there is something to read, here or from `other`, or room for what is unsent.
    pub(crate) fn wait(&self, has_unsent: bool, other: Option<BorrowedFd>, longest: Duration) {
        let ends = [
            Some((self.output.as_fd(), PollFlags::IN)),
            has_unsent.then(|| (self.input.as_fd(), PollFlags::OUT)),
            other.map(|other| (other, PollFlags::IN)),
        ];
        let ends = ends.into_iter().flatten();
        let mut ends =
            Vec::from_iter(ends.map(|(end, flags)| PollFd::from_borrowed_fd(end, flags)));
        // A wait that a signal cuts short only costs its caller another look.
        let _ = poll(&mut ends, Timespec::try_from(longest).ok().as_ref());
    }
}
