//! Tables, for a terminal.

use console::{Alignment, measure_text_width, pad_str};

/// Its heading and its cells, unless it has nothing in any row.
pub(crate) fn column(
    heading: &str,
    cells: impl Iterator<Item = Option<String>>,
) -> Option<Vec<String>> {
    let cells = Vec::from_iter(cells);
    let is_used = cells.iter().any(Option::is_some);
    let cells = cells.into_iter().map(|it| it.unwrap_or("-".into()));
    is_used.then(|| [heading.into()].into_iter().chain(cells).collect())
}

/// The lines of a table of such columns.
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
