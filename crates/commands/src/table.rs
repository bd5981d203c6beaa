//! Tables, for a terminal.

use console::{Alignment, measure_text_width, pad_str};

/// The lines of a table. Each column has its heading as its first cell.
pub(crate) fn lines(columns: impl IntoIterator<Item = (Alignment, Vec<String>)>) -> Vec<String> {
    let mut lines = Vec::new();
    for (alignment, cells) in columns {
        let widths = cells.iter().map(|cell| measure_text_width(cell));
        let width = widths.max().unwrap_or(0);
        lines.resize(cells.len(), String::new());
        for (line, cell) in lines.iter_mut().zip(&cells) {
            *line += &pad_str(cell, width, alignment, None);
            *line += "  ";
        }
    }
    lines.iter().map(|line| line.trim_end().into()).collect()
}
