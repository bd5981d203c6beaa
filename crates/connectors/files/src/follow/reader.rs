//! Reads one log: looks at its files, and takes what is new from the oldest that has any.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rainband_core::{Next, Records};

use super::POLLS_PER_LISTING;
use super::followed::Followed;
use super::generation::Position;
use super::logs::Logs;
use super::scan::{Scan, scan};
use super::tail::CHANGED;
use crate::decoder::is_bad_content;
use crate::disk::{Status, TICK, if_found};
use crate::sample::HEAD_BYTES;
use crate::{Parse, names};

/// How many generations are listed in a position. Older ones fall behind its horizon.
const KEPT_GENERATIONS: usize = 16;

/// An open log.
pub struct Reader {
    pub(super) log: PathBuf,
    files: Vec<Followed>,
    horizon: u64,
    /// The paths whose change calls for a scan, as they were at the last one. It starts as `None`.
    watched: Option<Vec<(PathBuf, Option<Status>)>>,
    live: Option<Status>,
    looked: Instant,
    looked_at_all: Instant,
    /// When it last had a file, or was looked at to be forgotten.
    missed_since: Instant,
    /// Whether a transaction has had a position from it.
    is_stored: bool,
}

fn status_of(path: &Path) -> io::Result<Option<Status>> {
    Ok(if_found(fs::metadata(path))?.map(Status::from))
}

impl Reader {
    pub(super) fn new(log: PathBuf, from: Position) -> Self {
        Self {
            files: from
                .generations
                .into_iter()
                .map(|generation| Followed::new(&log, generation))
                .collect(),
            log,
            horizon: from.horizon,
            watched: None,
            live: None,
            looked: Instant::now(),
            looked_at_all: Instant::now(),
            missed_since: Instant::now(),
            is_stored: false,
        }
    }

    pub(super) fn position(&self) -> Position {
        Position {
            generations: self
                .files
                .iter()
                .map(|file| file.generation.clone())
                .collect(),
            horizon: self.horizon,
        }
    }

    /// The bytes that are unread. A packed file counts whole, until it is done.
    pub(super) fn lag(&self) -> u64 {
        // A task that is held up has not looked of late.
        let live = status_of(&self.log).ok().flatten();
        let unread = |Followed { generation, .. }: &Followed| {
            let grown = live.filter(|live| live.id == generation.id);
            let len = grown.map_or(generation.len, |live| live.len);
            match generation.packed {
                _ if !generation.has_work() => len.saturating_sub(generation.len),
                Some(_) => len,
                None => len.saturating_sub(generation.bookmark.place.offset),
            }
        };
        self.files.iter().map(unread).sum()
    }

    pub(super) fn read<P: Parse>(
        &mut self,
        logs: &Logs,
        parse: &P,
        records: &mut Records<P::Out>,
    ) -> io::Result<Next> {
        match self.look_and_read(logs, parse, records) {
            Err(error) if error.kind() == CHANGED => {
                self.watched = None;
                self.files.iter_mut().for_each(|file| file.decoder = None);
                Ok(Next::Idle)
            }
            next => next,
        }
    }

    fn look_and_read<P: Parse>(
        &mut self,
        logs: &Logs,
        parse: &P,
        records: &mut Records<P::Out>,
    ) -> io::Result<Next> {
        if self.watched.is_none() || self.looked.elapsed() >= logs.poll_every {
            self.look(logs)?;
        }
        // A crash before the first line must not make the log start afresh, after a rotation.
        if !std::mem::replace(&mut self.is_stored, true) {
            records.end_transaction();
        }

        for file in self
            .files
            .iter_mut()
            .filter(|file| file.generation.has_work())
        {
            let is_rotated = !file.is_live(&self.log);
            let is_final = file.generation.packed.is_some()
                || (is_rotated && file.status.is_quiet_for(logs.quiet_for));
            let is_waiting = match file.read(&self.log, is_final, parse, records) {
                Ok(false) => return Ok(Next::More),
                Ok(true) => false,
                Err(error) if error.kind() == ErrorKind::WouldBlock => file.has_unended_line(),
                Err(error) if is_bad_content(&error) && file.generation.packed.is_some() => {
                    let path = self.log.with_file_name(&file.generation.name);
                    let cause = format!("the rest of {} cannot be read: {error}", path.display());
                    records.reject(&serde_json::json!({ "file": path }), cause);
                    false
                }
                Err(error) => return Err(error),
            };
            file.generation.is_drained = !is_waiting;
            if let Some(claimed) = logs.claims.lock().get_mut(&self.log) {
                let same = claimed
                    .iter_mut()
                    .filter(|claim| claim.id == file.generation.id);
                same.for_each(|claim| claim.clone_from(&file.generation));
            }
            if is_waiting {
                break;
            }
            file.decoder.take_if(|_| file.can_seek || is_final);
        }
        if !self.files.is_empty() {
            self.missed_since = self.looked;
        } else if self.looked.duration_since(self.missed_since) >= logs.quiet_for {
            self.missed_since = self.looked;
            if logs.forget(&self.log)? {
                records.forget_partition();
            }
        }
        Ok(Next::After(
            logs.poll_every.saturating_sub(self.looked.elapsed()),
        ))
    }

    /// Notes how long each file is now.
    fn look(&mut self, logs: &Logs) -> io::Result<()> {
        let is_thorough = self.watched.is_none()
            || self.looked_at_all.elapsed() >= logs.poll_every.saturating_mul(POLLS_PER_LISTING);
        let live = status_of(&self.log)?;
        let before = std::mem::replace(&mut self.live, live);
        // If it was written and is no longer than before, it has been truncated. A short one may
        // have been all the same, and have started again with the same banner.
        let has_only_grown = before.zip(live).is_some_and(|(then, now)| {
            then.id == now.id && (HEAD_BYTES as u64..now.len).contains(&then.len)
        });
        let scans = (before != live && !has_only_grown)
            || ((is_thorough || before != live) && self.has_changed()?);
        if scans {
            self.watched = None;
            self.scan(logs)?;
        }
        // The live file's length is taken first: what was written to an older one before is then seen too.
        for file in self.files.iter_mut().rev() {
            if file.is_live(&self.log) {
                let mut status = live
                    .filter(|live| live.id == file.generation.id)
                    .ok_or(CHANGED)?;
                if scans {
                    (status.len, status.modified) = (file.generation.len, file.generation.modified);
                }
                file.note_status(status, true, &logs.open_files)?;
            } else if is_thorough || scans || file.is_active() {
                let status = file.handle.lock().status()?.ok_or(CHANGED)?;
                file.note_status(status, false, &logs.open_files)?;
            }
        }
        self.files
            .retain(|file| !file.is_gone || file.handle.lock().held().is_some());
        self.looked = Instant::now();
        if is_thorough {
            self.looked_at_all = self.looked;
        }
        Ok(())
    }

    fn has_changed(&self) -> io::Result<bool> {
        let Some(watched) = &self.watched else {
            return Ok(true);
        };
        for (path, then) in watched {
            if status_of(path)? != *then {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn scan(&mut self, logs: &Logs) -> io::Result<()> {
        let directory = self.log.with_file_name("");
        // A change within the tick of the last one would not show.
        let status = status_of(&directory)?.filter(|status| status.is_quiet_for(TICK));
        let mut claims = logs.claims.lock();
        let Scan {
            known,
            new,
            copied_out,
            undecided,
        } = scan(&self.log, &self.position(), &claims)?;
        let mut missing = self
            .files
            .iter_mut()
            .zip(&known)
            .filter(|(file, now)| now.is_none() && !file.is_gone && file.is_still_held())
            .peekable();
        if missing.peek().is_some() {
            missing.try_for_each(|(file, _)| file.note_gone())?;
            return Err(CHANGED.into());
        }
        for (mut file, now) in std::mem::take(&mut self.files).into_iter().zip(known) {
            match now {
                Some(now) => file.move_to(&self.log, now),
                None if file.is_still_held() => {}
                None => {
                    file.report_loss(&self.log);
                    continue;
                }
            }
            self.files.push(file);
        }
        let last = self.files.len().saturating_sub(1);
        self.files.extend(
            new.into_iter()
                .map(|generation| Followed::new(&self.log, generation)),
        );
        if copied_out > 0 {
            self.files[last..=last + copied_out].rotate_left(1);
        }
        self.files.sort_by_key(|file| file.is_live(&self.log));
        self.forget_the_oldest();
        claims.insert(self.log.clone(), self.position().generations);
        // They are judged again at each thorough look, as their originals may change unseen.
        let watched = undecided.into_iter().map(|path| (path, None));
        self.watched = Some(watched.chain([(directory, status)]).collect());
        Ok(())
    }

    /// What is forgotten has to be clearly older than all that is kept, to be told by its time.
    fn forget_the_oldest(&mut self) {
        let can_go = |file: &Followed| {
            !file.generation.has_work()
                && names::is_rotated(&self.log.with_file_name(&file.generation.name), &self.log)
        };
        let mut times = Vec::from_iter(self.files.iter().map(|file| file.generation.modified));
        times.sort_unstable();
        let Some(&oldest_kept) = times.iter().nth_back(KEPT_GENERATIONS - 1) else {
            return;
        };
        let busy = self.files.iter().filter(|file| file.generation.has_work());
        let limit = busy
            .map(|file| file.generation.modified)
            .fold(oldest_kept, u64::min);
        let limit = limit.saturating_sub(TICK.as_nanos() as u64);
        for file in self
            .files
            .extract_if(.., |file| can_go(file) && file.generation.modified < limit)
        {
            self.horizon = self.horizon.max(file.generation.modified);
        }
    }
}
