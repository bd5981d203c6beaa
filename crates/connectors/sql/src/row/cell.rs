//! Values as both databases know them, and their stored form, which `docs/formats.md` specifies.

use std::borrow::Cow;

use rainband_core::Failure;
use serde_json::Value;

/// Text is UTF-8, and is not checked again on its way to a database.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cell<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// Milliseconds since 1970.
    Time(i64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Json(&'a [u8]),
    /// The digits of an integer that needs more than 64 bits with a sign.
    Large(&'a [u8]),
}

/// What matters of a column's type, for the cells that have several forms.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Integer,
    #[cfg(feature = "postgres")]
    Double,
    Bytes,
    #[cfg(feature = "postgres")]
    Array,
    Other,
}

/// In RFC 3339, with a fixed width, so that the order of the texts is that of the times.
pub(crate) fn time_text(millis: i64) -> Result<String, Failure> {
    let time = jiff::Timestamp::from_millisecond(millis);
    time.map(|time| format!("{time:.3}"))
        .map_err(|_| Failure::reject(format_args!("the time {millis} ms is outside the calendar")))
}

impl<'a> Cell<'a> {
    /// Its bytes, for a column of bytes. Serde shows a `Vec<u8>` as a list of numbers.
    pub(crate) fn as_bytes(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Text(bytes) | Self::Bytes(bytes) => Some(bytes.into()),
            Self::Json(json) => Some(serde_json::from_slice(json).map_or(json.into(), Cow::Owned)),
            _ => None,
        }
    }

    /// Bytes that are equal if the cells are.
    pub(crate) fn pack(cells: &[Self]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(48);
        (0..)
            .zip(cells)
            .for_each(|(column, cell)| cell.write(column, &mut bytes));
        bytes
    }

    #[inline(always)]
    pub(super) fn write(self, column: usize, out: &mut Vec<u8>) {
        let (tag, word, bytes): (u8, u64, &[u8]) = match self {
            Self::Null => return,
            Self::Bool(value) => (1, value.into(), &[]),
            Self::Integer(value) => (2, value as u64, &[]),
            Self::Float(value) => (3, value.to_bits(), &[]),
            Self::Time(millis) => (4, millis as u64, &[]),
            Self::Text(bytes) => (5, bytes.len() as u64, bytes),
            Self::Bytes(bytes) => (6, bytes.len() as u64, bytes),
            Self::Json(bytes) => (7, bytes.len() as u64, bytes),
            Self::Large(bytes) => (8, bytes.len() as u64, bytes),
        };
        // One write of a fixed size, and then its unused end is taken back.
        let width = 8 - word.leading_zeros() as usize / 8;
        let mut head = [0; 11];
        head[..2].copy_from_slice(&(column as u16).to_le_bytes());
        head[2] = tag << 4 | width as u8;
        head[3..].copy_from_slice(&word.to_le_bytes());
        out.extend_from_slice(&head);
        out.truncate(out.len() - (8 - width));
        if !bytes.is_empty() {
            out.extend_from_slice(bytes);
        }
    }

    /// Takes one from the front, with its column. The bytes have passed their checksum.
    #[inline(always)]
    fn read(bytes: &mut &'a [u8]) -> Option<(usize, Self)> {
        let (&[low, high, form], rest) = bytes.split_first_chunk()?;
        let width = usize::from(form & 15);
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word) & u64::MAX.unbounded_shr(64 - 8 * width as u32),
            None => (rest[..width].iter().rev()).fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        *bytes = &rest[width..];
        let mut content = || bytes.split_off(..word as usize);
        let cell = match form >> 4 {
            1 => Self::Bool(word != 0),
            2 => Self::Integer(word as i64),
            3 => Self::Float(f64::from_bits(word)),
            4 => Self::Time(word as i64),
            5 => Self::Text(content()?),
            6 => Self::Bytes(content()?),
            7 => Self::Json(content()?),
            _ => Self::Large(content()?),
        };
        Some((u16::from_le_bytes([low, high]).into(), cell))
    }

    fn to_json(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Integer(value) | Self::Time(value) => value.into(),
            Self::Float(value) if value.is_finite() => value.into(),
            Self::Float(value) => value.to_string().into(),
            Self::Bytes(bytes) => bytes.into(),
            Self::Json(json) if let Ok(value) = serde_json::from_slice(json) => value,
            Self::Text(text) | Self::Json(text) | Self::Large(text) => {
                String::from_utf8_lossy(text).into()
            }
        }
    }
}

/// One row, as it is stored.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    /// If so, it has only a key.
    pub is_delete: bool,
    cells: &'a [u8],
}

impl<'a> Row<'a> {
    /// Its length, with the lowest bit for a delete.
    pub(super) const HEAD_BYTES: usize = 4;

    pub(crate) fn all(mut bytes: &'a [u8]) -> Vec<Self> {
        let next = || {
            let (&head, rest) = bytes.split_first_chunk()?;
            let head = u32::from_le_bytes(head);
            let cells;
            (cells, bytes) = rest.split_at(head as usize >> 1);
            Some(Self {
                is_delete: head & 1 == 1,
                cells,
            })
        };
        std::iter::from_fn(next).collect()
    }

    /// Puts stored rows in the order of their first column, for a table's index to meet them so.
    pub(crate) fn sort(bytes: &[u8]) -> Vec<u8> {
        let mut rows = Row::all(bytes);
        rows.sort_by_cached_key(|row| match Cell::read(&mut &*row.cells) {
            Some((_, Cell::Integer(number) | Cell::Time(number))) => (number, &[][..]),
            Some((_, Cell::Text(text) | Cell::Bytes(text))) => (0, text),
            _ => (0, &[][..]),
        });
        let mut sorted = Vec::with_capacity(bytes.len());
        for row in rows {
            sorted.extend_from_slice(&Self::head(row.cells.len(), row.is_delete));
            sorted.extend_from_slice(row.cells);
        }
        sorted
    }

    pub(super) fn head(len: usize, is_delete: bool) -> [u8; Row::HEAD_BYTES] {
        ((len as u32) << 1 | u32::from(is_delete)).to_le_bytes()
    }

    /// Its stored bytes.
    #[cfg(feature = "postgres")]
    pub(crate) fn size(self) -> usize {
        self.cells.len()
    }

    /// Fills `cells`, which has a place for each column that the row can have.
    #[inline]
    pub(crate) fn unpack(self, cells: &mut [Cell<'a>]) {
        cells.fill(Cell::Null);
        let mut bytes = self.cells;
        while let Some((column, cell)) = Cell::read(&mut bytes) {
            cells[column] = cell;
        }
    }

    pub(crate) fn to_json(self, columns: &[String]) -> Value {
        let mut bytes = self.cells;
        let cells = std::iter::from_fn(|| Cell::read(&mut bytes));
        Value::Object(
            cells
                .map(|(at, cell)| (columns[at].clone(), cell.to_json()))
                .collect(),
        )
    }
}
