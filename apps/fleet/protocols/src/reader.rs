//! Takes big-endian fields from the front of bytes.

use crate::Malformed;

/// The bytes that are still to be read.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..count).ok_or_else(cut_short)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_be_bytes)
    }

    /// As many bytes as the byte before them says.
    #[inline]
    pub fn after_u8_length(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.u8()?;
        self.bytes(length.into())
    }

    /// As many bytes as the two bytes before them say.
    #[inline]
    pub fn after_u16_length(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.u16()?;
        self.bytes(length.into())
    }
}

/// Of at most eight bytes.
#[inline]
pub fn unsigned(bytes: &[u8]) -> u64 {
    (bytes.iter()).fold(0, |number, &byte| number << 8 | u64::from(byte))
}

#[cold]
fn cut_short() -> Malformed {
    Malformed::new("the message ends in the middle of a field")
}
