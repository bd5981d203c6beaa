use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Problem, Shape, Value, decode, encode};

/// A list for [`PerKey`](super::PerKey) state, of which a commit stores only what was added at the
/// back and dropped at the front. It dereferences to a slice.
#[derive(Debug)]
pub struct List<T> {
    items: Vec<T>,
    /// Of the stored list that this one grew from; zero if there is none.
    serial: u64,
    /// How many of the stored items have gone, and how many are still here.
    dropped: usize,
    kept: usize,
}

impl<T> List<T> {
    /// Adds an item at the back.
    pub fn push(&mut self, item: T) {
        self.items.push(item);
    }

    /// Takes out the first `count` items, or all if there are fewer.
    pub fn drain_front(&mut self, count: usize) -> impl Iterator<Item = T> {
        let stored = count.min(self.kept);
        (self.dropped, self.kept) = (self.dropped + stored, self.kept - stored);
        self.items.drain(..count.min(self.items.len()))
    }

    /// The items, to change in any way. The next commit stores them all.
    pub fn edit(&mut self) -> &mut Vec<T> {
        self.serial = 0;
        &mut self.items
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        Self {
            items,
            serial: 0,
            dropped: 0,
            kept: 0,
        }
    }
}

impl<T> From<List<T>> for Vec<T> {
    fn from(list: List<T>) -> Self {
        list.items
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Send + Serialize + DeserializeOwned + 'static> Value for List<T> {
    /// How many items to drop, and those to add.
    type Patch = (usize, Vec<T>);

    const HAS_PATCHES: bool = true;

    fn shape() -> Shape {
        Shape::Patched(Box::new(Shape::of::<Vec<T>>()))
    }

    fn weigh(&self) -> usize {
        self.items.weigh()
    }

    fn write(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        encode(&self.items, out)
    }

    fn read(bytes: &mut &[u8]) -> Result<Self, Problem> {
        decode::<Vec<T>>(bytes).map(Self::from)
    }

    fn write_patch(&self, serial: u64, out: &mut Vec<u8>) -> Result<bool, Problem> {
        if serial != self.serial || self.kept == 0 {
            return Ok(false);
        }
        encode(&(self.dropped, &self.items[self.kept..]), out).map(|()| true)
    }

    fn apply(&mut self, (dropped, added): Self::Patch) {
        self.items.drain(..dropped.min(self.items.len()));
        self.items.extend(added);
    }

    fn rebase(&mut self, serial: u64) {
        (self.serial, self.dropped, self.kept) = (serial, 0, self.items.len());
    }
}
