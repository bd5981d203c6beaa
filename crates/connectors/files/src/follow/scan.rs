//! Works out from a log's directory what has become of its generations, and which are new.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::found::{Found, Reach, list};
use super::generation::{Generation, Position};
use super::logs::{Claims, is_claimed};
use super::tail::CHANGED;
use crate::disk::if_found;
use crate::names;
use crate::sample::{self, Sample};
use crate::stamp::{SAMPLE_BYTES, Stamp};

/// The position of a log that is followed for the first time. Of the files that have been rotated
/// already, it reads those that are `wanted`.
pub(super) fn start(log: &Path, wanted: &BTreeSet<PathBuf>) -> io::Result<Position> {
    // A log that cannot be read is a wrong set-up.
    if_found(File::open(log))?;
    let mut position = Position::default();
    let all = list(log, &[], Reach::Rotated)?;
    let live = all
        .last()
        .filter(|found| found.is_live)
        .map(|live| live.status.id);
    for found in &all {
        if found.is_rotated && !wanted.contains(&found.path) && Some(found.status.id) != live {
            let generation = found.hold(Generation {
                is_ignored: true,
                ..Generation::default()
            })?;

            position.generations.push(generation);
        }
    }
    Ok(position)
}

/// The outcome.
pub(super) struct Scan {
    /// For each known generation, what it is now. `None` if it is not in the directory.
    pub known: Vec<Option<Generation>>,
    /// The oldest first.
    pub new: Vec<Generation>,
    /// So many of them were copied out of the file that was live, and so come before it.
    pub copied_out: usize,
    /// Files that cannot be judged yet, such as a copy that is being made.
    pub undecided: Vec<PathBuf>,
}

struct Scanner<'a> {
    log: &'a Path,
    claims: &'a Claims,
    /// Those that no generation has.
    free: Vec<&'a Found>,
    live: Option<&'a Found>,
}

/// Fails with `CHANGED` if the directory does not hold still.
pub(super) fn scan(log: &Path, position: &Position, claims: &Claims) -> io::Result<Scan> {
    let scan = scan_within(Reach::Rotated, log, position, claims)?;
    match scan.known.iter().all(Option::is_some) {
        true => Ok(scan),
        false => scan_within(Reach::Similar, log, position, claims),
    }
}

fn scan_within(reach: Reach, log: &Path, position: &Position, claims: &Claims) -> io::Result<Scan> {
    let Position {
        generations,
        horizon,
    } = position;
    let all = list(log, generations, reach)?;
    let live = all.last().filter(|found| found.is_live);
    let before = live
        .map(|live| Stamp::of(&live.open()?, live.status.len))
        .transpose()?;
    let mut scanner = Scanner {
        log,
        claims,
        free: all.iter().collect(),
        live,
    };

    let known = generations
        .iter()
        .map(|generation| scanner.by_identity(generation));
    let mut known = known.collect::<io::Result<Vec<_>>>()?;
    scanner
        .free
        .retain(|found| found.is_live || found.status.modified > *horizon);
    // A short generation may be the start of a longer one, which therefore chooses first.
    let mut missing = Vec::from_iter((0..known.len()).filter(|&at| known[at].is_none()));
    missing.sort_by_key(|&at| Reverse(generations[at].content.size));
    for search in [Scanner::by_content, Scanner::by_shorter_copy] {
        for &at in &missing {
            if known[at].is_none() && generations[at].content.size > 0 {
                known[at] = search(&mut scanner, &generations[at])?;
            }
        }
    }
    let (new, undecided) = scanner.sort_out_the_rest()?;
    let was_live = generations
        .last()
        .filter(|last| last.name == names::name_of(log));
    let copied_out = match was_live.zip(known.last().and_then(Option::as_ref)) {
        Some((then, now)) => count_copied_out(then, now, &new, &all)?,
        None => 0,
    };

    // A rotation meanwhile could have hidden a file, or made a copy look like something new.
    let ours = |all: &[Found]| {
        let is_ours = |found: &&Found| found.is_live || found.is_rotated || !missing.is_empty();
        let files = all.iter().filter(is_ours);
        BTreeSet::from_iter(files.map(|found| (found.name.clone(), found.status.id.inode)))
    };
    let is_live_intact = live.zip(before).map(|(live, before)| {
        let file = live.open()?;
        io::Result::Ok(file.metadata()?.len() >= before.size && before.fits(&file)?)
    });
    let again = list(log, generations, reach)?;
    // One that was listed while gzip wrote it had neither its length nor the time that places it.
    let was_unfinished = |taken: &Generation| {
        let is_as_listed = |now: &Found| {
            (&now.name, now.status.len, now.status.modified)
                == (&taken.name, taken.len, taken.modified)
        };
        taken.packed.is_some() && !again.iter().any(is_as_listed)
    };
    if is_live_intact.transpose()? == Some(false)
        || ours(&all) != ours(&again)
        || known.iter().flatten().chain(&new).any(was_unfinished)
    {
        return Err(CHANGED.into());
    }
    Ok(Scan {
        known,
        new,
        copied_out,
        undecided,
    })
}

impl<'a> Scanner<'a> {
    fn take(
        &mut self,
        mut is_it: impl FnMut(&Found) -> io::Result<bool>,
    ) -> io::Result<Option<&'a Found>> {
        for at in 0..self.free.len() {
            if is_it(self.free[at])? {
                let id = self.free[at].status.id;
                // Of the links to one file, the last may be the log itself.
                let found = self
                    .free
                    .iter()
                    .copied()
                    .rfind(|other| other.status.id == id);
                self.free.retain(|other| other.status.id != id);
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The same file, perhaps renamed.
    fn by_identity(&mut self, generation: &Generation) -> io::Result<Option<Generation>> {
        let found = self.take(|found| match generation.packed {
            Some(packed) => Ok(found.status.len == packed.size && found.packed()? == Some(packed)),
            None => {
                Ok(found.status.id == generation.id
                    && generation.is_continued_by(&found.open()?)?)
            }
        })?;
        found
            .map(|found| found.hold(generation.clone()))
            .transpose()
    }

    /// A copy, perhaps gzipped.
    fn by_content(&mut self, generation: &Generation) -> io::Result<Option<Generation>> {
        let (log, claims) = (self.log, self.claims);
        let found = self.take(|found| {
            let is_likely = match found.is_live {
                // A log that is made again may well start with the same few lines.
                true => generation.content.size > SAMPLE_BYTES || generation.packed.is_some(),
                false => found.is_rotated || found.status.id.born >= generation.id.born,
            };
            Ok(is_likely
                && generation.is_continued_by(&found.open()?)?
                && !would_hide_more(generation, found)?
                && !has_other_owner(claims, log, found))
        })?;
        found
            .map(|found| found.hold(generation.clone()))
            .transpose()
    }

    /// Lines that were written after the copy was made may have been read before they were cut off.
    fn by_shorter_copy(&mut self, generation: &Generation) -> io::Result<Option<Generation>> {
        let was_truncated = self
            .live
            .is_some_and(|live| live.status.id == generation.id);
        let mut content: Option<Sample> = None;
        let found = self.take(|found| {
            let (name, modified) = (names::unpacked(&found.name), found.status.modified);
            let was_packed = name != found.name
                && (modified < generation.modified
                    || (modified == generation.modified && name == generation.name));
            if found.is_rotated && (was_truncated || was_packed) {
                content = generation.shorter_copy(&found.open()?)?;
            }
            Ok(content.is_some())
        })?;
        let Some((found, content)) = found.zip(content) else {
            return Ok(None);
        };
        let mut generation = found.hold(generation.clone())?;
        generation.note_content(&content);
        Ok(Some(generation))
    }

    fn sort_out_the_rest(&self) -> io::Result<(Vec<Generation>, Vec<PathBuf>)> {
        let (mut new, mut undecided) = (Vec::<Generation>::new(), Vec::new());
        for found in self
            .free
            .iter()
            .filter(|found| found.is_live || found.is_rotated)
        {
            if self.is_copy(found)?
                || found.is_being_packed()?
                || is_claimed(self.claims, self.log, found)?
            {
                undecided.push(found.path.clone());
            } else {
                new.retain(|link| link.id != found.status.id);
                new.push(found.hold(Generation::default())?);
            }
        }
        Ok((new, undecided))
    }

    /// Whether the file is a copy, perhaps unfinished, of one that is still there.
    fn is_copy(&self, found: &Found) -> io::Result<bool> {
        let (file, unpacked) = (found.open()?, names::unpacked(&found.name));
        if unpacked != found.name {
            let Some(original) = if_found(File::open(found.path.with_file_name(unpacked)))? else {
                return Ok(false);
            };
            // With such a name the start is enough, and this is asked again while both are there.
            let start = sample::if_sound(&file, SAMPLE_BYTES)?;
            return start.map_or(Ok(true), |start| {
                sample::starts_with(&original, start.stamp())
            });
        }
        match self.live {
            Some(live) if !found.is_live && found.status.id.born >= live.status.id.born => {
                sample::is_copy(&file, &live.open()?)
            }
            _ => Ok(false),
        }
    }
}

/// A truncation goes unseen if the file then starts again with all that had been seen of it.
fn count_copied_out(
    then: &Generation,
    now: &Generation,
    new: &[Generation],
    all: &[Found],
) -> io::Result<usize> {
    let mut count = 0;
    for older in all.iter().take_while(|found| found.name != now.name) {
        if new.get(count).is_some_and(|new| new.name == older.name)
            && (now.packed.is_some() || then.is_continued_by(&older.open()?)?)
        {
            count += 1;
        }
    }
    Ok(count)
}

/// A newer file that only starts like one that is ignored must not be ignored with it.
fn would_hide_more(generation: &Generation, found: &Found) -> io::Result<bool> {
    let size = generation.content.size;
    Ok(generation.is_ignored
        && found.status.modified > generation.modified
        && sample::if_sound(&found.open()?, size + 1)?.is_none_or(|more| more.size > size))
}

fn has_other_owner(claims: &Claims, log: &Path, found: &Found) -> bool {
    let mut others = claims
        .iter()
        .filter(|(other, _)| *other != log)
        .flat_map(|(_, all)| all);
    others.any(|generation| generation.id == found.status.id && generation.name == found.name)
}
