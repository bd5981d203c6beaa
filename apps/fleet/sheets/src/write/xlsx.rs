//! XLSX, packed as the rows come, so that a long table takes little memory.

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use rust_xlsxwriter::{Color, Format, FormatBorder, Workbook, Worksheet, XlsxError};
use unicode_width::UnicodeWidthStr;

use super::{Cell, Column, Style, csv};

/// The widths come first in the file, so they go by this many rows.
const SAMPLE_ROWS: usize = 200;
const WIDEST: usize = 50;
const A4: u8 = 9;

pub struct XlsxWriter {
    workbook: Workbook,
    file: SharedBytes,
    columns: Vec<(String, Style)>,
    /// The first rows, until the widths are set.
    sample: Option<Vec<Vec<Cell>>>,
    last_row: u32,
}

impl XlsxWriter {
    pub fn new(title: &str, columns: &[Column]) -> Result<Self, XlsxError> {
        let (mut workbook, file) = (Workbook::new(), SharedBytes::default());
        workbook.set_zip_compression_level(2);
        workbook.save_to_writer_start(file.clone())?;
        let sheet = workbook.add_worksheet_with_streaming()?;
        set_up_pages(sheet, title)?;
        let owned = |column: &Column| (column.heading.to_owned(), column.style);
        Ok(Self {
            workbook,
            file,
            columns: columns.iter().map(owned).collect(),
            sample: Some(Vec::new()),
            last_row: 0,
        })
    }

    pub fn push(&mut self, row: Vec<Cell>) -> Result<(), XlsxError> {
        if let Some(sample) = &mut self.sample
            && sample.len() < SAMPLE_ROWS
        {
            sample.push(row);
            return Ok(());
        }
        self.start()?;
        self.write(row)
    }

    pub fn finish(mut self) -> Result<Vec<u8>, XlsxError> {
        self.start()?;
        let last_column = self.columns.len().saturating_sub(1) as u16;
        let sheet = self.workbook.worksheet_from_index(0)?;
        sheet.autofilter(0, 0, self.last_row, last_column)?;
        self.workbook.save_to_writer_finish()?;
        Ok(mem::take(&mut self.file.0.lock()))
    }

    /// Writes the columns, the headings and the sample, unless that is done.
    fn start(&mut self) -> Result<(), XlsxError> {
        let Some(sample) = self.sample.take() else {
            return Ok(());
        };
        let sheet = self.workbook.worksheet_from_index(0)?;
        for (at, (heading, style)) in (0..).zip(&self.columns) {
            let cells = sample.iter().filter_map(|row| row.get(usize::from(at)));
            sheet.set_column_width(at, width(heading, *style, cells)? as f64)?;
            sheet.set_column_format(at, &Format::new().set_num_format(pattern(*style)))?;
        }
        let bold = Format::new()
            .set_bold()
            .set_background_color(Color::RGB(0xE8_EDF2))
            .set_border_bottom(FormatBorder::Thin);
        for (at, (heading, _)) in (0..).zip(&self.columns) {
            sheet.write_string_with_format(0, at, heading, &bold)?;
        }
        sample.into_iter().try_for_each(|row| self.write(row))
    }

    /// The cells take their columns' formats.
    fn write(&mut self, cells: Vec<Cell>) -> Result<(), XlsxError> {
        self.last_row += 1;
        let (sheet, row) = (self.workbook.worksheet_from_index(0)?, self.last_row);
        for (at, cell) in (0..).zip(cells) {
            match cell {
                Cell::Text(text) => sheet.write_string(row, at, text)?,
                Cell::Number(number) if number.is_finite() => {
                    sheet.write_number(row, at, number)?
                }
                Cell::Empty | Cell::Number(_) => continue,
                Cell::Date(date) => sheet.write_datetime(row, at, date)?,
                Cell::DateTime(time) => sheet.write_datetime(row, at, time)?,
                Cell::Duration(length) => {
                    sheet.write_number(row, at, length.as_secs_f64() / 86_400.0)?
                }
            };
        }
        Ok(())
    }
}

fn set_up_pages(sheet: &mut Worksheet, title: &str) -> Result<(), XlsxError> {
    let title = title.replace(char::is_control, " ");
    // A tab has 31 UTF-16 units at most, so it shows the title's first part.
    let name = title
        .split(['*', '?', ':', '[', ']', '\\', '/', '\''])
        .next();
    let name = name.unwrap_or_default().trim();
    if rust_xlsxwriter::check_sheet_name(name).is_ok() {
        sheet.set_name(name)?;
    }
    // In a page's header, `&` starts a code, and there is room for 255 units.
    let header = String::from_iter(title.chars().take(120)).replace('&', "&&");
    sheet
        .set_header(format!("&L{header}"))
        .set_footer("&C&P / &N")
        .set_paper_size(A4)
        .set_landscape()
        .set_print_fit_to_pages(1, 0)
        .set_print_gridlines(true)
        .set_repeat_rows(0, 0)?
        .set_freeze_panes(1, 0)?;
    Ok(())
}

fn pattern(style: Style) -> String {
    match style {
        Style::Text => "@".into(),
        Style::Number(0) => "#,##0".into(),
        Style::Number(decimals) => format!("#,##0.{}", "0".repeat(decimals.into())),
        Style::Date => "yyyy-mm-dd".into(),
        Style::DateTime => "yyyy-mm-dd hh:mm:ss".into(),
        Style::Duration => "[h]:mm:ss".into(),
    }
}

/// In digits; a Japanese or Chinese character takes two. A number that does not fit would show as
/// `###`, so the least widths allow for rows after the sample.
fn width<'a>(
    heading: &str,
    style: Style,
    cells: impl Iterator<Item = &'a Cell>,
) -> io::Result<usize> {
    const FILTER_BUTTON: usize = 2;
    const MARGIN: usize = 2;
    let least = match style {
        Style::Text => 15,
        Style::Number(decimals) => 8 + usize::from(decimals),
        Style::Date | Style::Duration => 10,
        Style::DateTime => 19,
    };
    let (mut widest, mut shown) = (least.max(heading.width() + FILTER_BUTTON), Vec::new());
    for cell in cells {
        shown.clear();
        csv::show(cell, style, &mut shown)?;
        widest = widest.max(String::from_utf8_lossy(&shown).width());
    }
    Ok((widest + MARGIN).min(WIDEST))
}

/// The library keeps the writer that it is given.
#[derive(Clone, Default)]
struct SharedBytes(Arc<Mutex<Vec<u8>>>);

impl Write for SharedBytes {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
