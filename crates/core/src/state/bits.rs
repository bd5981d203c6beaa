/// A mark for each place of a table, in which an entry may move from the last place to any other.
#[derive(Default)]
pub(super) struct Bits(Vec<u64>);

impl Bits {
    /// Makes room for the marks of this many places.
    #[inline]
    pub(super) fn cover(&mut self, len: usize) {
        if self.0.len() * 64 < len {
            self.0.resize(len.div_ceil(64), 0);
        }
    }

    /// Marks exactly the first `len` places.
    pub(super) fn fill(&mut self, len: usize) {
        self.0.fill(0);
        self.0[..len / 64].fill(u64::MAX);
        (len / 64 * 64..len).for_each(|place| self.set(place));
    }

    #[inline(always)]
    pub(super) fn set(&mut self, place: usize) {
        self.0[place / 64] |= 1 << (place % 64);
    }

    /// Clears a mark, and returns whether it was set.
    #[inline(always)]
    pub(super) fn take(&mut self, place: usize) -> bool {
        let (word, bit) = (&mut self.0[place / 64], 1 << (place % 64));
        std::mem::replace(word, *word & !bit) & bit != 0
    }

    /// Follows a `swap_remove`, and returns the mark of the entry that went.
    pub(super) fn swap_remove(&mut self, place: usize, last: usize) -> bool {
        let removed = self.take(place);
        if self.take(last) {
            self.set(place);
        }
        removed
    }

    /// The first marked place at or after `from`.
    #[inline]
    pub(super) fn next(&self, from: usize) -> Option<usize> {
        let rest = self.0.get(from / 64)? >> (from % 64);
        if rest != 0 {
            return Some(from + rest.trailing_zeros() as usize);
        }
        let word = from / 64 + 1 + self.0[from / 64 + 1..].iter().position(|&word| word != 0)?;
        Some(word * 64 + self.0[word].trailing_zeros() as usize)
    }
}
