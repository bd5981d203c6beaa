//! Numbers and switches as spreadsheets write them.

use crate::quantity::{Checked, number};

/// Reads the numbers of one file.
pub struct Numbers {
    /// As the numbers that are never in the thousands have shown it.
    decimal_mark: Option<char>,
}

impl Numbers {
    pub fn new(delimiter: u8) -> Self {
        Self {
            decimal_mark: (delimiter == b',').then_some('.'),
        }
    }

    /// One below a thousand, in which a point or a comma can only be the decimal mark.
    pub fn small(&mut self, cell: &str) -> Checked<f64> {
        if let Ok(number) = number(cell) {
            if cell.contains('.') {
                self.decimal_mark = Some('.');
            }
            return Ok(number);
        }
        if cell.contains(',') {
            self.decimal_mark = Some(',');
        }
        number(&cell.replace(',', ".").replace('−', "-"))
    }

    /// Such as `-12.5`, `12.5°` or `12.5 S`, if `sides` are `['N', 'S']`.
    pub fn degrees(&mut self, cell: &str, sides: [char; 2]) -> Checked<f64> {
        let unsided = cell
            .strip_suffix(sides)
            .or_else(|| cell.strip_prefix(sides));
        let degrees = self.small(unsided.unwrap_or(cell).trim().trim_end_matches('°'))?;
        match unsided {
            Some(_) if degrees < 0.0 => Err("both negative and marked with a side"),
            Some(_) if cell.contains(sides[1]) => Ok(-degrees),
            _ => Ok(degrees),
        }
    }

    /// One whose thousands may be set apart.
    pub fn large(&self, cell: &str) -> Checked<f64> {
        if self.decimal_mark == Some('.')
            && let Ok(number) = number(cell)
        {
            return Ok(number);
        }
        let cell = cell.replace('−', "-");
        match (
            with_mark(&cell, '.'),
            with_mark(&cell, ','),
            self.decimal_mark,
        ) {
            (Some(one), Some(other), None) if one != other => Err(
                "ambiguous, as the file does not show its decimal mark; save it with no thousands separators",
            ),
            (_, Some(number), Some(',')) | (Some(number), ..) | (_, Some(number), _) => Ok(number),
            (None, None, _) => Err("not a number"),
        }
    }
}

/// Reads `cell` with this decimal mark, and any other as one between groups of three digits.
fn with_mark(cell: &str, mark: char) -> Option<f64> {
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, ""));
    let groups = Vec::from_iter(whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']));
    let lead = groups[0].trim_start_matches('-');
    let is_grouped = (1..=3).contains(&lead.len())
        && !lead.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let plain = format!("{}.{fraction}", groups.concat());
    number(&plain)
        .ok()
        .filter(|_| groups.len() == 1 || is_grouped)
}

pub fn switch(cell: &str) -> Checked<bool> {
    let is_among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(cell));
    if is_among(["1", "true", "on", "yes", "y", "1.0"]) {
        Ok(true)
    } else if is_among(["0", "false", "off", "no", "n", "0.0"]) {
        Ok(false)
    } else {
        Err("not one of 1, 0, true, false, on, off, yes and no")
    }
}
