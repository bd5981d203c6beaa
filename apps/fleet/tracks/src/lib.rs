//! Reads recorded drives from GPX, NMEA 0183 and CSV files.
#![warn(missing_docs)]

mod gpx;
mod nmea;
mod options;
mod outcome;
mod quantity;
mod source;
mod speed_check;
mod table;
mod time;

use std::path::Path;

use fleet_protocols::Fix;

pub use options::{Column, DateOrder, Field, FileFormat, LengthUnit, Options};
pub use outcome::{Error, Summary};
use source::Source;
pub use time::{DateFault, DateOrders, read_clock, split_at_clock};

/// Calls `each` with the file's fixes, in its order. Some faults show only at the end of a file,
/// such as a wrong unit of speed, so the fixes count only if this returns `Ok`.
pub fn read(path: &Path, options: &Options, mut each: impl FnMut(Fix)) -> Result<Summary, Error> {
    let source = Source::new(path, options.encoding)?;
    let (mut fixes, mut repeats, mut last_time) = (0, 0, None);
    let mut count = |fix: Fix| {
        fixes += 1;
        repeats += u64::from(last_time.replace(fix.time) == Some(fix.time));
        each(fix);
    };
    let mut notes = match options.format.map_or_else(|| source.format(), Ok)? {
        FileFormat::Gpx => gpx::read(&source, options, &mut count),
        FileFormat::Nmea => nmea::read(&source, options, &mut count),
        FileFormat::Csv => table::read(&source, options, &mut count),
    }?;
    if repeats > fixes / 4 {
        notes.push(format!(
            "{repeats} of {fixes} fixes have the time of the one before; \
             a spreadsheet may have cut off the seconds or their fractions"
        ));
    }
    Ok(Summary { fixes, notes })
}
