//! Which logs there are, and which files belong to each.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use rainband_core::Failure;

use super::found::{self, Found, Reach, may_be_copy_of};
use super::generation::{Generation, Position};
use super::scan;
use super::tail::{CHANGED, OpenFiles};
use crate::disk::{Status, if_found};
use crate::listing::cannot_read;
use crate::{names, sample};

/// The generations of every log, so that a file that is renamed to what looks like another log is
/// not read by that one too.
pub(super) type Claims = BTreeMap<PathBuf, Vec<Generation>>;

/// What the tasks share.
pub(super) struct Logs {
    paths: Vec<PathBuf>,
    pub poll_every: Duration,
    pub quiet_for: Duration,
    pub claims: Mutex<Claims>,
    pub open_files: OpenFiles,
    /// Where the logs of a first run start. It is set by the first listing.
    starts: OnceLock<Mutex<BTreeMap<PathBuf, Position>>>,
}

impl Logs {
    pub(super) fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            poll_every: Duration::from_millis(100),
            quiet_for: Duration::from_secs(5),
            claims: Mutex::default(),
            open_files: OpenFiles::default(),
            starts: OnceLock::new(),
        }
    }

    pub(super) fn has_patterns(&self) -> bool {
        self.paths
            .iter()
            .any(|path| names::as_pattern(path).is_some())
    }

    pub(super) fn start_of(&self, log: &Path) -> Position {
        let start = self
            .starts
            .get()
            .and_then(|starts| starts.lock().get(log).cloned());
        start.unwrap_or_default()
    }

    /// Forgets a log that has no file left, if only a new file would have it listed. Returns whether
    /// it has.
    pub(super) fn forget(&self, log: &Path) -> io::Result<bool> {
        let names_it = |path: &PathBuf| {
            let is_its = |file: &PathBuf| file == log || names::is_rotated(file, log);
            names::as_pattern(path).is_none()
                && files_of(path)
                    .ok()
                    .is_none_or(|files| files.iter().any(is_its))
        };
        // Files that are behind its horizon would be read again.
        let is_gone =
            !self.paths.iter().any(names_it) && found::list(log, &[], Reach::Rotated)?.is_empty();
        let mut claims = self.claims.lock();
        // With no log in its state, the next run would be a first one, and pass over rotated files.
        if !is_gone || claims.keys().all(|other| other == log) {
            return Ok(false);
        }
        claims.remove(log);
        drop(claims);
        if let Some(starts) = self.starts.get() {
            starts.lock().remove(log);
        }
        Ok(true)
    }

    pub(super) fn list(&self) -> Result<Vec<PathBuf>, Failure> {
        let is_first = self.starts.get().is_none();
        let files = self.files(is_first)?;
        let logs = self.logs_of(&files);
        if is_first {
            let mut starts = BTreeMap::new();
            for log in &logs {
                starts.insert(
                    log.clone(),
                    scan::start(log, &files).map_err(|error| match error.kind() {
                        CHANGED => {
                            Failure::retry(format_args!("{} is being rotated", log.display()))
                        }
                        _ => cannot_read(log)(error),
                    })?,
                );
            }
            self.claim(starts.clone());
            self.starts.get_or_init(|| Mutex::new(starts));
        }
        Ok(logs.into_iter().collect())
    }

    pub(super) fn resume(&self, stored: Vec<(PathBuf, Position)>) -> Result<Vec<PathBuf>, Failure> {
        let files = self.files(true)?;
        self.starts.get_or_init(Mutex::default);
        // A log that has been rotated and not made again matches nothing, but may have more.
        // If it has not, it is opened to be forgotten.
        let stored = stored
            .into_iter()
            .filter(|(log, _)| files.contains(log) || self.would_match(log));
        self.claim(stored);
        let mut logs = self.logs_of(&files);
        logs.extend(self.claims.lock().keys().cloned());
        Ok(logs.into_iter().collect())
    }

    fn claim(&self, logs: impl IntoIterator<Item = (PathBuf, Position)>) {
        let logs = logs
            .into_iter()
            .map(|(log, position)| (log, position.generations));
        self.claims.lock().extend(logs);
    }

    fn would_match(&self, log: &Path) -> bool {
        self.paths
            .iter()
            .filter(|path| names::as_pattern(path).is_some())
            .any(|pattern| {
                let (directory, rest) = split_pattern(pattern);
                let pattern = glob::Pattern::new(&rest.to_string_lossy()).ok();
                let below = fs::canonicalize(directory)
                    .ok()
                    .and_then(|top| log.strip_prefix(top).ok());
                pattern
                    .zip(below)
                    .is_some_and(|(pattern, below)| pattern.matches_path(below))
            })
    }

    /// All that are named or matched. A path that is wrong ends the run only `at_start`.
    fn files(&self, at_start: bool) -> Result<BTreeSet<PathBuf>, Failure> {
        if self.paths.is_empty() {
            return Err(Failure::stop("no log was named"));
        }
        let mut files = BTreeSet::new();
        for path in &self.paths {
            match files_of(path) {
                Ok(found) => {
                    if at_start && !found.iter().any(|file| file.exists()) {
                        log::warn!("there is no {} yet; waiting for it", path.display());
                    }
                    files.extend(found);
                }
                Err(error) if at_start => return Err(cannot_read(path)(error)),
                Err(error) => log::debug!("cannot list {}: {error}", path.display()),
            }
        }
        Ok(files)
    }

    fn logs_of(&self, files: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let known = BTreeSet::from_iter(self.claims.lock().keys().cloned());
        let log_of = |file: &PathBuf| {
            let mut logs = names::logs_of(file).into_iter();
            (logs.find(|log| known.contains(log) || files.contains(log)))
                .unwrap_or_else(|| file.with_file_name(names::unpacked(names::name_of(file))))
        };
        files.iter().map(log_of).collect()
    }
}

/// The directory that has no wildcard in it, and the rest.
fn split_pattern(pattern: &Path) -> (PathBuf, &Path) {
    let plain = pattern
        .ancestors()
        .find(|path| names::as_pattern(path).is_none());
    let plain = plain.unwrap_or("".as_ref());
    (
        Path::new(".").join(plain),
        pattern.strip_prefix(plain).unwrap_or(pattern),
    )
}

/// By their full paths. A link in the last place is kept, as a rotation may point it elsewhere.
fn files_of(path: &Path) -> io::Result<Vec<PathBuf>> {
    let files = match names::as_pattern(path) {
        Some(pattern) => {
            fs::read_dir(split_pattern(path).0)?;
            names::expand(pattern)?
        }
        None if names::name_of(path).is_empty()
            || path == "-"
            || (path.exists() && !path.is_file()) =>
        {
            return Err(io::Error::other(
                "only a regular file with a Unicode name can be followed",
            ));
        }
        None => vec![path.into()],
    };
    let full = |file: &PathBuf| {
        let directory = Path::new(".").join(file).with_file_name("");
        Ok(fs::canonicalize(directory)?.join(names::name_of(file)))
    };
    let readable = files
        .iter()
        .filter(|file| !names::is_packed_but_not_gzip(names::name_of(file)));
    readable.map(full).collect()
}

/// Whether another log has this file, or has just lost a file that this is a copy of.
pub(super) fn is_claimed(claims: &Claims, log: &Path, found: &Found) -> io::Result<bool> {
    // Its start rules out most of the others without a look at their files.
    let ladder = sample::if_sound(&found.open()?, sample::HEAD_BYTES as u64)?
        .unwrap_or_default()
        .ladder();
    for (other, generations) in claims.iter().filter(|(other, _)| *other != log) {
        let is_related = may_be_copy_of(&found.name, other) && other.parent() == log.parent();
        for generation in generations {
            let is_same = generation.id == found.status.id && generation.id.inode != 0;
            if is_same && generation.is_continued_by(&found.open()?)? {
                return Ok(true);
            }
            if is_related
                && generation.content.size > 0
                && ladder.starts_with(&generation.ladder)
                && found.status.id.born >= generation.id.born
                && !is_in_place(other, generation)?
                && generation.is_continued_by(&found.open()?)?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn is_in_place(log: &Path, generation: &Generation) -> io::Result<bool> {
    let Some(file) = if_found(File::open(log.with_file_name(&generation.name)))? else {
        return Ok(false);
    };
    Ok(Status::from(file.metadata()?).id == generation.id
        && (generation.packed.is_some() || generation.is_continued_by(&file)?))
}
