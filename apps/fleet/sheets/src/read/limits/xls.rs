//! XLS has each text once, and the library copies it to every cell that names it.

use std::io::{Cursor, Read};
use std::iter;

use cfb::CompoundFile;

use super::{Budget, MOST_BYTES};
use crate::Error;

// The kinds of records, from [MS-XLS] 2.3.
const FORMULA: usize = 0x0006;
const END: usize = 0x000A;
const PASSWORD: usize = 0x002F;
const CONTINUE: usize = 0x003C;
const SHEET: usize = 0x0085;
const TEXTS: usize = 0x00FC;
const TEXT_CELL: usize = 0x00FD;
const ARRAY_FORMULA: usize = 0x0221;
const SHARED_FORMULA: usize = 0x04BC;
const START: usize = 0x0809;

pub fn check_xls(bytes: &[u8]) -> Result<(), Error> {
    let mut file = CompoundFile::open(Cursor::new(bytes)).map_err(Error::unreadable)?;
    // An XLSX file with a password is kept in this older container.
    if file.exists("EncryptedPackage") {
        return Err(Error::Password);
    }
    let book = file
        .open_stream("Workbook")
        .or_else(|_| file.open_stream("Book"));
    let mut stream = Vec::new();
    let mut book = book.map_err(Error::unreadable)?.take(MOST_BYTES as u64);
    book.read_to_end(&mut stream).map_err(Error::unreadable)?;

    let globals = Vec::from_iter(records(&stream).take_while(|&(kind, _)| kind != END));
    if globals.iter().any(|&(kind, _)| kind == PASSWORD) {
        return Err(Error::Password);
    }
    let start = globals.iter().rposition(|&(kind, _)| kind == TEXTS);
    let lengths = start.map_or_else(Vec::new, |start| text_lengths(&globals[start..]));
    let mut budget = Budget::default();
    for (_, sheet) in globals.iter().filter(|&&(kind, _)| kind == SHEET) {
        let sheet = stream.get(number(sheet, 0, 4)..).unwrap_or_default();
        count_sheet(sheet, &lengths, &mut budget)?;
    }
    Ok(())
}

fn count_sheet(sheet: &[u8], lengths: &[usize], budget: &mut Budget) -> Result<(), Error> {
    let (mut depth, mut formulas, mut longest_shared) = (0, 0, 0);
    for (kind, data) in records(sheet) {
        let mut copied = 0;
        match kind {
            START => depth += 1,
            END if depth <= 1 => break,
            END => depth -= 1,
            TEXT_CELL => copied = lengths.get(number(data, 6, 4)).map_or(0, |&length| length),
            FORMULA => formulas += 1,
            ARRAY_FORMULA | SHARED_FORMULA => longest_shared = longest_shared.max(data.len()),
            _ => {}
        }
        budget.spend(1, (data.len() + copied) as u64)?;
    }
    budget.spend(0, formulas * longest_shared as u64)
}

/// Each one's kind and data.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    iter::from_fn(move || {
        let (head, rest) = stream.split_at_checked(4)?;
        let (data, rest) = rest.split_at_checked(number(head, 2, 2))?;
        stream = rest;
        Some((number(head, 0, 2), data))
    })
}

/// Little-endian. Missing bytes count as 0.
fn number(data: &[u8], at: usize, size: usize) -> usize {
    let bytes = data.iter().skip(at).take(size).rev();
    bytes.fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// The most bytes that each text takes in UTF-8. `records` starts with the table of texts.
fn text_lengths(records: &[(usize, &[u8])]) -> Vec<usize> {
    let more = records[1..]
        .iter()
        .take_while(|&&(kind, _)| kind == CONTINUE);
    let mut more = more.map(|&(_, data)| data);
    let (mut data, mut lengths) = (records[0].1.get(8..).unwrap_or_default(), Vec::new());
    let mut read_one = || {
        while data.is_empty() {
            data = more.next()?;
        }
        let (mut left, mut flags) = (number(data, 0, 2), number(data, 2, 1));
        lengths.push(left * 3);
        // The sizes of the counts of its runs of formats, and of its phonetic bytes.
        let (runs, phonetic) = ((flags & 8) / 4, flags & 4);
        let mut tail = number(data, 3, runs) * 4 + number(data, 3 + runs, phonetic);
        data = data.get(3 + runs + phonetic..)?;
        // Where the characters go on in the next record, it says their width again.
        while left > data.len() >> (flags & 1) {
            left -= data.len() >> (flags & 1);
            let (first, rest) = more.next()?.split_first()?;
            (flags, data) = (usize::from(*first), rest);
        }
        data = &data[left << (flags & 1)..];
        while tail > data.len() {
            tail -= data.len();
            data = more.next()?;
        }
        data = &data[tail..];
        Some(())
    };
    while read_one().is_some() {}
    lengths
}
