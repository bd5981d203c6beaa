//! A string that is cheap to make, clone, compare and hash.
//!
//! # Safety
//!
//! `Text::last` says which field of `Body` is live: `shared` when it equals `SHARED`, else
//! `inline`. Both are set once, by the two constructors. An inline text is a `Block` packed from
//! a `str`, so its first `len` bytes are UTF-8, and its last byte, the length, is below 32 and
//! cannot be mistaken for `SHARED`.
//!
//! The small-string crates copy and compare by length, which costs a mispredicted branch at each
//! step on text of mixed lengths. A zero-padded block needs none; `docs/speed.md` has the gain.
#![allow(unsafe_code)]

use std::borrow::{Borrow, Cow};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, ptr, slice, str};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const SHARED: u64 = u64::MAX;

/// An immutable string for tuples: up to 31 bytes live inline, and longer ones are shared.
///
/// Making a short one allocates nothing, and cloning never does. It dereferences to `str`.
///
/// ```
/// let word = rainband::Text::from("rain");
/// assert_eq!(word, "rain");
/// assert!(word.starts_with('r'));
/// ```
#[repr(C)]
pub struct Text {
    body: Body,
    last: u64,
}

#[repr(C)]
union Body {
    inline: [u64; 3],
    shared: ManuallyDrop<Arc<str>>,
}

/// Up to 31 bytes, then zeros, then their length in the last byte; as little-endian words.
#[derive(Clone, Copy)]
pub(super) struct Block([u64; 4]);

impl Block {
    /// Builds the block in registers, from overlapping loads.
    #[inline(always)]
    pub(super) fn pack(bytes: &[u8]) -> Option<Self> {
        let len = bytes.len();
        let load = |at: usize| {
            let four = bytes[at..at + 4].try_into().expect("four bytes");
            u64::from(u32::from_le_bytes(four))
        };
        let length = (len as u64) << 56;
        let words = if (4..=16).contains(&len) {
            let last = len - 4;
            let (second, third) = (last.min(4), last.min(8));
            let low = load(0) | load(second) << (8 * second);
            let tail = load(third) | load(last) << (8 * (last - third));
            [low, tail.unbounded_shr(8 * (8 - third) as u32), 0, length]
        } else if len == 0 {
            [0; 4]
        } else if len < 4 {
            let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
            [byte(0) | byte(len / 2) | byte(len - 1), 0, 0, length]
        } else if len < 32 {
            let word = |at: usize| {
                let from = at.min(len - 8);
                (load(from) | load(from + 4) << 32).unbounded_shr(8 * (at - from) as u32)
            };
            [word(0), word(8), word(16), word(24) | length]
        } else {
            return None;
        };
        Some(Self(words))
    }

    #[inline(always)]
    pub(super) fn bytes(self) -> [u8; 32] {
        let mut bytes = [0; 32];
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(self.0) {
            *chunk = word.to_le_bytes();
        }
        bytes
    }
}

impl Text {
    #[inline(always)]
    fn inline(Block([a, b, c, last]): Block) -> Self {
        Self {
            body: Body {
                inline: [a.to_le(), b.to_le(), c.to_le()],
            },
            last: last.to_le(),
        }
    }

    #[inline]
    fn shared(text: Arc<str>) -> Self {
        Self {
            body: Body {
                shared: ManuallyDrop::new(text),
            },
            last: SHARED,
        }
    }

    /// The block of an inline text, or the allocation of a shared one.
    #[inline(always)]
    pub(super) fn block(&self) -> Result<Block, &Arc<str>> {
        if self.last == SHARED {
            // SAFETY: `last` says that `shared` is live.
            return Err(unsafe { &self.body.shared });
        }
        // SAFETY: `last` says that `inline` is live.
        let [a, b, c] = unsafe { self.body.inline };
        Ok(Block([a, b, c, self.last].map(u64::from_le)))
    }

    /// The text as a string slice.
    #[inline]
    pub fn as_str(&self) -> &str {
        match self.block() {
            Err(shared) => shared,
            Ok(Block([.., last])) => {
                let start = ptr::from_ref(self).cast::<u8>();
                // SAFETY: an inline `Text` is the 32 bytes of its block, without padding.
                let bytes = unsafe { slice::from_raw_parts(start, (last >> 56) as usize) };
                // SAFETY: they were copied from a `str`.
                unsafe { str::from_utf8_unchecked(bytes) }
            }
        }
    }
}

impl Drop for Text {
    #[inline]
    fn drop(&mut self) {
        if self.last == SHARED {
            // SAFETY: `shared` is live, and is not used again.
            drop(unsafe { ManuallyDrop::take(&mut self.body.shared) });
        }
    }
}

impl Clone for Text {
    #[inline(always)]
    fn clone(&self) -> Self {
        match self.block() {
            Ok(block) => Self::inline(block),
            Err(shared) => Self::shared(shared.clone()),
        }
    }
}

impl From<&str> for Text {
    #[inline(always)]
    fn from(text: &str) -> Self {
        match Block::pack(text.as_bytes()) {
            Some(block) => Self::inline(block),
            None => Self::shared(text.into()),
        }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Cow<'_, str>> for Text {
    #[inline]
    fn from(text: Cow<'_, str>) -> Self {
        text.as_ref().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.as_str().into()
    }
}

impl Default for Text {
    fn default() -> Self {
        "".into()
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl AsRef<str> for Text {
    #[inline]
    fn as_ref(&self) -> &str {
        self
    }
}

impl Borrow<str> for Text {
    #[inline]
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq for Text {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (self.block(), other.block()) {
            (Ok(Block(a)), Ok(Block(b))) => {
                (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]) == 0
            }
            (Err(a), Err(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => false,
        }
    }
}

impl Eq for Text {}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Text {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.as_str().hash(hasher);
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for Text {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(text.into())
            }

            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Text, E> {
                let wrong = |_| E::invalid_value(de::Unexpected::Bytes(bytes), &self);
                str::from_utf8(bytes).map(Text::from).map_err(wrong)
            }
        }

        deserializer.deserialize_str(Visitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn behaves_as_the_string_that_it_was_made_from() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random = |len| -> String {
            let letters = ['a', 'b', '\0', 'é', '雨'];
            (0..len).map(|_| rng.choice(letters).unwrap()).collect()
        };
        for len in (0..40).cycle().take(400) {
            let (a, b) = (random(len), random(len % 3));
            let (text_a, text_b) = (Text::from(&*a), Text::from(&*b));
            let copy = text_a.clone();
            assert_eq!(text_a == text_b, a == b);
            assert_eq!(text_a.cmp(&text_b), a.cmp(&b));
            assert_eq!(text_a, Text::from(a.clone()));
            drop(text_a);
            assert_eq!(copy.as_str(), a);
        }
    }

    #[test]
    fn a_block_is_the_bytes_then_zeros_then_the_length() {
        let bytes: Vec<u8> = (1..=32).collect();
        for len in 0..32 {
            let mut expected = [0; 32];
            expected[..len].copy_from_slice(&bytes[..len]);
            expected[31] = len as u8;
            assert_eq!(Block::pack(&bytes[..len]).unwrap().bytes(), expected);
        }
        assert!(Block::pack(&bytes).is_none());
    }
}
