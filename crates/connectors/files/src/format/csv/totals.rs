//! The rows in which a spreadsheet adds up the others. As data, they would double every sum.

use csv::StringRecord;

const LABELS: [&str; 5] = ["total", "totals", "subtotal", "sub-total", "grand total"];

/// Whether a row has such a label with a capital, and after it only figures.
#[inline]
pub(super) fn is_total(row: &StringRecord) -> bool {
    // The slice is all the cells, joined. Its start rules out nearly every row.
    let start = row.as_slice().trim_ascii_start().as_bytes();
    matches!(
        start,
        [b'T', b'o' | b'O', ..] | [b'S', b'u' | b'U', ..] | [b'G', b'r' | b'R', ..]
    ) && has_label_and_figures(row)
}

#[cold]
fn has_label_and_figures(row: &StringRecord) -> bool {
    let mut cells = row
        .iter()
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .peekable();
    let label = cells.next().unwrap_or_default().trim_end_matches(':');
    LABELS.iter().any(|known| label.eq_ignore_ascii_case(known))
        && cells.peek().is_some()
        && cells.all(is_figure)
}

/// With any sign, unit and separators, but no date or time.
fn is_figure(cell: &str) -> bool {
    let digits = cell.trim_start_matches(|c: char| !c.is_alphanumeric());
    !digits.is_empty() && !digits.contains(|c: char| c.is_alphabetic() || "-/:".contains(c))
}
