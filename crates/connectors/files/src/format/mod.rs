//! From a line to a record, in each of the formats that all the sources have.

pub(crate) mod access;
pub(crate) mod csv;
pub(crate) mod json;

use std::borrow::Cow;
use std::fmt::{self, Display};

use rainband_core::{Failure, Text, Tuple, catch_panics};

use crate::decoder::Origin;
use csv::{Delimiters, Header, Table};

/// One line, without its ending.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub(crate) bytes: &'a [u8],
    /// Within its piece of the file.
    pub(crate) number: u64,
    pub(crate) origin: Option<&'a Origin>,
}

impl<'a> Line<'a> {
    /// These bytes as a line, say to test a parser, or to decode a field as a line is. It is the
    /// first of a file without a name.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            number: 1,
            origin: None,
        }
    }

    /// Its bytes, which need not be UTF-8.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// Its text, with U+FFFD for bytes that are not UTF-8.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        encoding_rs::UTF_8.decode_without_bom_handling(self.bytes).0
    }

    /// Its file: the path that was named or matched, the full path of a log that is followed, or
    /// the name under which the file was dropped in a spool.
    #[inline]
    pub fn file(self) -> &'a str {
        self.origin.map_or("", Origin::name)
    }

    /// Its number in the file, from 1. Where tasks share a large file, the first call in each
    /// piece counts the lines of the earlier pieces that are not finished.
    ///
    /// # Panics
    /// If those can no longer be read, which then ends the run.
    #[inline]
    pub fn number(self) -> u64 {
        let before = self.origin.map_or(Ok(0), Origin::lines_before);
        self.number + before.expect("the earlier lines cannot be counted")
    }
}

impl fmt::Debug for Line<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Line").field(&self.text()).finish()
    }
}

/// What a format has learnt from a file's earlier lines.
pub struct Notes {
    /// Whether there have been only blank ones.
    pub(crate) is_at_start: bool,
    pub(crate) header: Option<Header>,
    /// Made from the header when it is needed.
    pub(crate) table: Option<Box<Table>>,
}

/// A format: JSON Lines, CSV, or a function from a [`Line`] to `Result<Option<Out>, impl Display>`.
pub trait Parse: Send + Sync + 'static {
    /// What a line becomes.
    type Out: Tuple;

    /// Whether a file can be read from the start of any line.
    #[doc(hidden)]
    const HAS_PIECES: bool = true;

    /// `Reject` refuses the line, and `Stop` the whole file.
    #[doc(hidden)]
    fn parse(&self, line: Line<'_>, notes: &mut Notes) -> Result<Option<Self::Out>, Failure>;

    /// For a format in which a quoted field may hold line breaks.
    #[doc(hidden)]
    #[inline(always)]
    fn delimiters(&self, _: &Notes) -> Option<Delimiters> {
        None
    }

    /// May refuse a file that has ended.
    #[doc(hidden)]
    fn finish(&self, _: &Notes) -> Result<(), Failure> {
        Ok(())
    }
}

impl<F, T: Tuple, E: Display> Parse for F
where
    F: Fn(Line<'_>) -> Result<Option<T>, E> + Send + Sync + 'static,
{
    type Out = T;

    #[inline(always)]
    fn parse(&self, line: Line<'_>, _: &mut Notes) -> Result<Option<T>, Failure> {
        catch_panics(|| self(line).map_err(Failure::reject))
    }
}

/// A format whose records pass through a function.
pub struct Then<P, F>(pub(crate) P, pub(crate) F);

impl<P: Parse, F, U: Tuple, E: Display> Parse for Then<P, F>
where
    F: Fn(P::Out) -> Result<U, E> + Send + Sync + 'static,
{
    type Out = U;

    const HAS_PIECES: bool = P::HAS_PIECES;

    #[inline(always)]
    fn parse(&self, line: Line<'_>, notes: &mut Notes) -> Result<Option<U>, Failure> {
        let record = self.0.parse(line, notes)?;
        catch_panics(|| record.map(&self.1).transpose().map_err(Failure::reject))
    }

    #[inline(always)]
    fn delimiters(&self, notes: &Notes) -> Option<Delimiters> {
        self.0.delimiters(notes)
    }

    fn finish(&self, notes: &Notes) -> Result<(), Failure> {
        self.0.finish(notes)
    }
}

/// A format, and a quicker way to the same record for most of its lines.
#[doc(hidden)]
pub struct Shortcut<P, F>(pub(crate) P, pub(crate) F);

impl<P: Parse, F> Parse for Shortcut<P, F>
where
    F: Fn(&[u8]) -> Option<P::Out> + Send + Sync + 'static,
{
    type Out = P::Out;

    #[inline(always)]
    fn parse(&self, line: Line<'_>, notes: &mut Notes) -> Result<Option<P::Out>, Failure> {
        // A format may have more to say of a file's first line.
        match (!notes.is_at_start).then(|| (self.1)(line.bytes)).flatten() {
            None => self.0.parse(line, notes),
            record => Ok(record),
        }
    }
}

/// The format that a source starts with.
pub(crate) fn text() -> impl Parse<Out = Text> {
    |line: Line<'_>| Ok::<_, &str>(Some(Text::from(line.text())))
}

/// The methods that choose the format of a source, which has the fields `input` and `parse`.
macro_rules! choice_of_formats {
    ($source:ident) => {
        /// Makes a record of each line, straight from the read buffer. `None` skips the line. An
        /// error or a panic makes it a dead letter, with its file and line number.
        pub fn parse<F, T, E>(self, parse: F) -> $source<F>
        where
            F: Fn($crate::Line<'_>) -> Result<Option<T>, E> + Send + Sync + 'static,
            T: rainband_core::Tuple,
            E: std::fmt::Display,
        {
            self.with_format(parse)
        }

        /// Reads JSON Lines: one value on each line that is not blank.
        pub fn json<T: rainband_core::Tuple>(self) -> $source<$crate::JsonLines<T>> {
            self.with_format($crate::JsonLines::new())
        }

        /// Reads CSV with a header, into a struct or a map. See [`Csv`](crate::Csv).
        pub fn csv<T: rainband_core::Tuple>(self) -> $source<$crate::CsvRows<T>> {
            self.csv_with($crate::Csv::new())
        }

        /// Reads CSV with these options.
        pub fn csv_with<T: rainband_core::Tuple>(
            self,
            options: $crate::Csv,
        ) -> $source<$crate::CsvRows<T>> {
            self.with_format($crate::CsvRows::new(options))
        }

        /// Passes each record of the format through a function. An error or a panic makes its line a
        /// dead letter.
        pub fn then<F, U, E>(self, map: F) -> $source<$crate::Then<P, F>>
        where
            P: $crate::Parse,
            F: Fn(P::Out) -> Result<U, E> + Send + Sync + 'static,
        {
            let (input, parse) = (self.input, $crate::Then(self.parse, map));
            $source { input, parse }
        }

        /// For a format without a header: `quick` gives a line's record, or leaves the line to the format.
        #[doc(hidden)]
        pub fn shortcut<F>(self, quick: F) -> $source<$crate::Shortcut<P, F>> {
            let (input, parse) = (self.input, $crate::Shortcut(self.parse, quick));
            $source { input, parse }
        }

        fn with_format<F>(self, parse: F) -> $source<F> {
            let input = self.input;
            $source { input, parse }
        }
    };
}
pub(crate) use choice_of_formats;
