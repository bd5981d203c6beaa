//! CSV has no types, so an apostrophe keeps a spreadsheet from running text as a formula.

/// Text that only looks guarded gets an apostrophe too, so that taking one off is exact.
pub fn is_needed(text: &str) -> bool {
    // Japanese and Chinese spreadsheets also run the full-width signs.
    const STARTS: [char; 10] = ['=', '+', '-', '@', '\t', '\r', '＝', '＋', '－', '＠'];
    text.trim_start_matches(['\'', ' ']).starts_with(STARTS)
}

pub fn take_off(text: &str) -> &str {
    let guarded = text.strip_prefix('\'').filter(|rest| is_needed(rest));
    guarded.unwrap_or(text)
}
