//! From a line to a record.

use std::borrow::Cow;
use std::fmt::Display;

use rainband_core::{Failure, Tuple, catch_panics};

/// One line, without its ending.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a>(pub(crate) &'a [u8]);

impl<'a> Line<'a> {
    /// These bytes as a line, say to test a parser, or to decode a field as a line is.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// Its bytes, which need not be UTF-8.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// Its text, with U+FFFD for bytes that are not UTF-8.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        encoding_rs::UTF_8.decode_without_bom_handling(self.0).0
    }
}

/// A function from a [`Line`] to `Result<Option<Out>, impl Display>`.
pub trait Parse: Send + Sync + 'static {
    /// What a line becomes.
    type Out: Tuple;

    #[doc(hidden)]
    fn parse(&self, line: Line<'_>) -> Result<Option<Self::Out>, Failure>;
}

impl<F, T: Tuple, E: Display> Parse for F
where
    F: Fn(Line<'_>) -> Result<Option<T>, E> + Send + Sync + 'static,
{
    type Out = T;

    #[inline(always)]
    fn parse(&self, line: Line<'_>) -> Result<Option<T>, Failure> {
        catch_panics(|| self(line).map_err(Failure::reject))
    }
}
