//! Gives each file the identity that its positions are stored under: the one that it had in an
//! earlier run, also if it has been renamed since, or else a new one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io;

use crate::piece::{Identity, Piece, Position};
use crate::stamp::{SAMPLE_BYTES, Stamp};

pub(crate) struct History {
    /// For each file, the position from when it was largest.
    known: BTreeMap<Identity, Position>,
    /// Those that are large enough to be told by their content, by the checksum of their start.
    by_head: HashMap<u64, Vec<Identity>>,
    /// Given to a file of this run.
    taken: BTreeSet<Identity>,
}

impl History {
    pub(crate) fn new(mut stored: Vec<(Piece, Position)>) -> Self {
        stored.sort_by_key(|(_, position)| position.stamp.size);
        let known: BTreeMap<_, _> = stored
            .into_iter()
            .map(|(piece, at)| (piece.identity, at))
            .collect();
        let mut by_head = HashMap::<_, Vec<_>>::new();
        for (identity, at) in known.iter().filter(|(_, at)| at.stamp.size >= SAMPLE_BYTES) {
            by_head
                .entry(at.stamp.head)
                .or_default()
                .push(identity.clone());
        }
        Self {
            known,
            by_head,
            taken: BTreeSet::new(),
        }
    }

    /// The identity of an earlier run's file that this one, as just listed, continues.
    pub(crate) fn recognise(&mut self, piece: &Piece) -> io::Result<Option<Identity>> {
        let path = &piece.identity.path;
        let namesakes = self
            .known
            .range(Identity::all_at(path))
            .map(|(identity, _)| identity);
        let moved = self.by_head.get(&piece.stamp().head).into_iter().flatten();
        for identity in namesakes
            .rev()
            .chain(moved.filter(|other| other.path != *path))
        {
            let position = &self.known[identity];
            // If the original is still in its place, this is a copy, and so more input.
            let is_in_place =
                || File::open(&identity.path).and_then(|mut file| position.stamp.fits(&mut file));
            if !self.taken.contains(identity)
                && fits(position.stamp, piece)?
                && (identity.path == *path || !is_in_place().unwrap_or(false))
            {
                piece.check_size_of_pieces(position)?;
                self.taken.insert(identity.clone());
                return Ok(Some(identity.clone()));
            }
        }
        Ok(None)
    }

    /// For a file that continues none, once all have been through `recognise`.
    pub(crate) fn admit(&mut self, piece: &Piece) -> io::Result<Identity> {
        let all = Identity::all_at(&piece.identity.path);
        let known = self
            .known
            .range(all.clone())
            .next_back()
            .map(|(identity, _)| identity);
        if known.is_some_and(|latest| !self.taken.contains(latest)) {
            return Err(io::Error::other(
                "it has been replaced, cut short or edited since an earlier run read it. If it was \
                 rotated, name the old file too; else put it back, or start with fresh state",
            ));
        }
        let serial = self
            .taken
            .range(all)
            .next_back()
            .map_or(0, |latest| latest.serial + 1);
        let identity = Identity {
            serial,
            ..piece.identity.clone()
        };
        self.taken.insert(identity.clone());
        Ok(identity)
    }
}

fn fits(stamp: Stamp, piece: &Piece) -> io::Result<bool> {
    Ok(piece.pipe().is_some()
        || stamp == piece.stamp()
        || stamp.fits(&mut File::open(piece.name())?)?)
}
