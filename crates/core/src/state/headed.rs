use super::{Problem, Shape, Value, decode, encode};
use crate::tuple::Tuple;

/// In MessagePack: a list of the two values that follow.
pub(super) const PAIR: u8 = 0x92;

/// For [`PerKey`](super::PerKey) state: a small head, on a [`List`](super::List) or a
/// [`Map`](super::Map).
#[derive(Clone, Default)]
pub struct Headed<H, V> {
    /// A commit stores this whole.
    pub head: H,
    /// A commit stores only what has changed in this.
    pub body: V,
}

impl<H: Tuple, V: Value> Value for Headed<H, V> {
    type Patch = (H, V::Patch);
    const HAS_PATCHES: bool = V::HAS_PATCHES;

    fn shape() -> Shape {
        Shape::Tuple(vec![H::shape(), V::shape()])
    }

    fn weigh(&self) -> usize {
        self.head.weigh() + self.body.weigh()
    }

    #[inline(always)]
    fn write(&self, out: &mut Vec<u8>) -> Result<(), Problem> {
        out.push(PAIR);
        encode(&self.head, out)?;
        self.body.write(out)
    }

    fn read(bytes: &mut &[u8]) -> Result<Self, Problem> {
        expect_pair(bytes)?;
        Ok(Self {
            head: decode(bytes)?,
            body: V::read(bytes)?,
        })
    }

    #[inline(always)]
    fn write_patch(&self, serial: u64, out: &mut Vec<u8>) -> Result<bool, Problem> {
        let start = out.len();
        out.push(PAIR);
        encode(&self.head, out)?;
        let is_written = self.body.write_patch(serial, out)?;
        if !is_written {
            out.truncate(start);
        }
        Ok(is_written)
    }

    fn apply(&mut self, (head, patch): Self::Patch) {
        self.head = head;
        self.body.apply(patch);
    }

    #[inline(always)]
    fn prefetch(&self) {
        self.body.prefetch();
    }

    #[inline(always)]
    fn rebase(&mut self, serial: u64) {
        self.body.rebase(serial);
    }
}

pub(super) fn expect_pair(bytes: &mut &[u8]) -> Result<(), Problem> {
    match bytes.split_off_first() {
        Some(&PAIR) => Ok(()),
        _ => Err("a value is not the pair that it should be".into()),
    }
}
