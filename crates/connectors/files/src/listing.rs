//! From the paths that were named to the pieces of a run.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rainband_core::Failure;

use crate::history::History;
use crate::piece::{self, Piece, Position};
use crate::progress::Progress;
use crate::{names, sample};

struct Named {
    name: PathBuf,
    /// By a pattern.
    is_matched: bool,
    pieces: Vec<Piece>,
    is_known: bool,
}

pub(crate) fn cannot_read(name: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| {
        Failure::stop(format_args!(
            "cannot read {}: {error}",
            piece::display(name)
        ))
    }
}

pub(crate) fn list(
    paths: &[PathBuf],
    piece_bytes: u64,
    progress: &Progress,
    stored: Vec<(Piece, Position)>,
) -> Result<Vec<Piece>, Failure> {
    if paths.is_empty() {
        return Err(Failure::stop("no file was named; `-` reads standard input"));
    }
    let (mut files, mut pipes) = (Vec::new(), HashSet::new());
    for (name, is_matched) in expand(paths)? {
        let pieces = piece::list(&name, piece_bytes, progress).map_err(cannot_read(&name))?;
        // Two readers of one pipe would each get parts of its lines.
        if pieces[0].pipe().is_none() || pipes.insert(pieces[0].identity.path.clone()) {
            files.push(Named {
                name,
                is_matched,
                pieces,
                is_known: false,
            });
        }
    }
    let mut history = History::new(stored);
    // While a file is being gzipped, it is the original that goes on.
    let (packed, plain): (Vec<_>, Vec<_>) = files
        .iter_mut()
        .partition(|file| file.pieces[0].needs_decoding());
    for file in plain.into_iter().chain(packed) {
        file.is_known = history
            .recognise(&mut file.pieces)
            .map_err(cannot_read(&file.name))?;
    }
    let listed: HashSet<_> = files.iter().map(|file| file.name.clone()).collect();
    let (mut all, mut sizes) = (Vec::new(), Vec::new());
    for mut file in files {
        if file.is_known
            || admit(&mut file, &listed, &mut history).map_err(cannot_read(&file.name))?
        {
            sizes.push(file.pieces[0].file_size());
            all.append(&mut file.pieces);
        }
    }
    progress.set_total(sizes.into_iter().sum());
    Ok(all)
}

/// Each file, with whether a pattern matched it. Those count only if they are not there already.
fn expand(paths: &[PathBuf]) -> Result<Vec<(PathBuf, bool)>, Failure> {
    let literal = paths
        .iter()
        .filter(|path| names::as_pattern(path).is_none());
    let mut seen: HashSet<_> = literal
        .filter_map(|path| fs::canonicalize(path).ok())
        .collect();
    let mut files = Vec::new();
    for path in paths {
        let Some(pattern) = names::as_pattern(path) else {
            files.push((path.clone(), false));
            continue;
        };
        let matches = names::expand(pattern).map_err(cannot_read(path))?;
        if matches.is_empty() {
            return Err(Failure::stop(format_args!("no file matches {pattern}")));
        }
        for file in matches {
            if seen.insert(fs::canonicalize(&file).map_err(cannot_read(&file))?) {
                files.push((file, true));
            }
        }
    }
    Ok(files)
}

/// Returns false for a copy that a rotation has made, whose original is read.
fn admit(file: &mut Named, listed: &HashSet<PathBuf>, history: &mut History) -> io::Result<bool> {
    let mut logs = names::logs_of(&file.name);
    logs.retain(|log| file.is_matched && listed.contains(log));
    let name = names::name_of(&file.name);
    let original = match names::unpacked(name) {
        same if same == name => logs.first(),
        unpacked => logs.iter().find(|log| names::name_of(log) == unpacked),
    };
    if let Some(original) = original
        && sample::is_copy(&File::open(&file.name)?, &File::open(original)?)?
    {
        return Ok(false);
    }
    history
        .admit(&mut file.pieces, !logs.is_empty())
        .map(|()| true)
}
