//! Gives each file the identity that its positions are stored under: the one that it had in an
//! earlier run, also if it has been renamed or gzipped since, or else a new one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crate::disk::FileId;
use crate::names::{logs_of, name_of, unpacked};
use crate::piece::{Identity, Piece, Position, Traits};
use crate::sample::{self, Sample};
use crate::stamp::SAMPLE_BYTES;

#[derive(Default)]
pub(crate) struct History {
    /// For each file, the position from when it was largest, and how many pieces it had.
    known: BTreeMap<Identity, (Position, usize)>,
    by_clue: HashMap<Clue, Vec<Identity>>,
    /// Given to a file of this run.
    taken: BTreeSet<Identity>,
    /// The paths of the files that have been recognised.
    settled: HashSet<String>,
}

/// A reason to see whether a file with another path continues one that is known.
#[derive(PartialEq, Eq, Hash)]
enum Clue {
    /// The checksum of its start. Small files are too often alike, and have the other clues.
    Head(u64),
    /// It is a rotated file of this log.
    Log(PathBuf),
    /// With the time of its last change, if only that tells apart the files that have had the inode.
    Inode(FileId, Option<u64>),
    /// A name with the time of the last change. Both outlast gzip, and a move to another disk.
    Name(String, u64),
}

impl Clue {
    fn of_traits(path: &Path, Traits { id, modified }: Traits) -> [Self; 2] {
        [
            Self::Inode(id, (id.born == 0).then_some(modified)),
            Self::Name(unpacked(name_of(path)).into(), modified),
        ]
    }

    fn of_known(path: &Path, at: &Position) -> Vec<Self> {
        match at.stamp.size {
            0 => Vec::new(),
            SAMPLE_BYTES.. => vec![Self::Head(at.stamp.head)],
            _ => {
                let logs = logs_of(path).into_iter().filter(|log| log.exists());
                let traits = at
                    .traits
                    .into_iter()
                    .flat_map(|traits| Self::of_traits(path, traits));
                logs.chain([path.into()])
                    .map(Self::Log)
                    .chain(traits)
                    .collect()
            }
        }
    }

    fn of_listed(piece: &Piece) -> io::Result<Vec<Self>> {
        let (path, mut clues) = (
            Path::new(&piece.identity.path),
            vec![Self::Head(piece.stamp().head)],
        );
        if piece.needs_decoding() {
            let start = sample::if_sound(&File::open(piece.name())?, SAMPLE_BYTES)?;
            clues.extend(start.map(|start| Self::Head(start.stamp().head)));
        }
        clues.extend(logs_of(path).into_iter().map(Self::Log));
        if piece.pipe().is_none() {
            clues.extend(Self::of_traits(path, piece.traits()));
        }
        Ok(clues)
    }
}

impl History {
    pub(crate) fn new(mut stored: Vec<(Piece, Position)>) -> Self {
        stored.sort_by_key(|(_, position)| (position.stamp.size, position.repacked.is_some()));
        let mut history = Self::default();
        for (piece, position) in stored {
            let pieces = history
                .known
                .get(&piece.identity)
                .map_or(0, |known| known.1);
            let pieces = pieces.max(piece.index + 1);
            history.known.insert(piece.identity, (position, pieces));
        }
        for (identity, (at, _)) in &history.known {
            for clue in Clue::of_known(identity.path.as_ref(), at) {
                history
                    .by_clue
                    .entry(clue)
                    .or_default()
                    .push(identity.clone());
            }
        }
        history
    }

    /// If this file, as just listed, continues one of an earlier run, its pieces become those.
    pub(crate) fn recognise(&mut self, pieces: &mut Vec<Piece>) -> io::Result<bool> {
        let Some(identity) = self.find(&pieces[0])? else {
            return Ok(false);
        };
        let (position, count) = &self.known[&identity];
        let piece = &pieces[0];
        self.settled.insert(piece.identity.path.clone());
        if position.repacked == Some(piece.stamp()) {
            *pieces = piece.repacked(position.stamp, position, *count);
        } else if position.repacked.is_some() || !fits_as_stored(position, piece)? {
            let content = Sample::of(&File::open(piece.name())?, u64::MAX)?;
            *pieces = piece.repacked(content.stamp(), position, *count);
        } else {
            piece.check_size_of_pieces(position)?;
        }
        self.give(identity, pieces);
        Ok(true)
    }

    fn find(&self, piece: &Piece) -> io::Result<Option<Identity>> {
        let path = &piece.identity.path;
        let size = |identity: &Identity| self.known[identity].0.stamp.size;
        let namesakes = self.known.range(Identity::all_at(path)).rev();
        let (sure, mut others): (Vec<_>, Vec<_>) = (namesakes.map(|(identity, _)| identity))
            .partition(|identity| size(identity) >= SAMPLE_BYTES);
        if let found @ Some(_) = self.first_to_fit(sure, piece)? {
            return Ok(found);
        }
        if !self.by_clue.is_empty() {
            let clues = Clue::of_listed(piece)?;
            others.extend(
                clues
                    .iter()
                    .filter_map(|clue| self.by_clue.get(clue))
                    .flatten(),
            );
        }
        // A short file may be the start of many.
        others.sort_by_key(|identity| Reverse(size(identity)));
        self.first_to_fit(others, piece)
    }

    fn first_to_fit(&self, known: Vec<&Identity>, piece: &Piece) -> io::Result<Option<Identity>> {
        for identity in known
            .into_iter()
            .filter(|identity| !self.taken.contains(identity))
        {
            let (position, _) = &self.known[identity];
            let fits = position.repacked == Some(piece.stamp())
                || fits_as_stored(position, piece)?
                || (piece.needs_decoding()
                    && sample::starts_with(&File::open(piece.name())?, position.stamp)?);
            // If the original is still in its place, this is a copy, and so more input.
            let is_copy = || {
                identity.path != piece.identity.path
                    && !self.settled.contains(&identity.path)
                    && File::open(&identity.path)
                        .is_ok_and(|file| position.stamp.fits(&file).unwrap_or(false))
            };
            if fits && !is_copy() {
                return Ok(Some(identity.clone()));
            }
        }
        Ok(None)
    }

    /// For a file that continues none, once all have been through `recognise`. A rotated file
    /// `may_replace` the one that had its name, which has then been deleted for its age.
    pub(crate) fn admit(&mut self, pieces: &mut [Piece], may_replace: bool) -> io::Result<()> {
        let all = Identity::all_at(&pieces[0].identity.path);
        let known = self
            .known
            .range(all.clone())
            .next_back()
            .map(|(identity, _)| identity);
        if !may_replace && known.is_some_and(|latest| !self.taken.contains(latest)) {
            return Err(io::Error::other(
                "it has been replaced, cut short or edited since an earlier run read it. If it was \
                 rotated, name the old file too; else put it back, or start with fresh state",
            ));
        }
        let latest = known.max(self.taken.range(all).next_back());
        let identity = Identity {
            serial: latest.map_or(0, |latest| latest.serial + 1),
            ..pieces[0].identity.clone()
        };
        self.give(identity, pieces);
        Ok(())
    }

    fn give(&mut self, identity: Identity, pieces: &mut [Piece]) {
        pieces
            .iter_mut()
            .for_each(|piece| piece.identity = identity.clone());
        self.taken.insert(identity);
    }
}

fn fits_as_stored(position: &Position, piece: &Piece) -> io::Result<bool> {
    Ok(piece.pipe().is_some()
        || position.stamp == piece.stamp()
        || position.stamp.fits(&File::open(piece.name())?)?)
}
