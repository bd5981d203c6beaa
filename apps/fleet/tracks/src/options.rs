//! What the user can say about a file.

use std::fmt;
use std::str::FromStr;

use clap::ValueEnum;
use encoding_rs::Encoding;
use fleet_protocols::{SpeedUnit, parse_time_zone};
use jiff::civil::Date;
use jiff::tz::TimeZone;

/// How to read a file.
#[derive(clap::Args, Clone, Debug, Default)]
#[group(id = "track-options")]
pub struct Options {
    /// The file's format [default: by its extension, or else by its first bytes]
    #[arg(long)]
    pub format: Option<FileFormat>,
    /// A CSV column that is not known by its name, such as lat=Breite; with no HEADER, the field is not read
    #[arg(long = "column", value_name = "FIELD=HEADER")]
    pub columns: Vec<Column>,
    /// The unit of CSV speeds and limits whose header names none, or of GPX speeds that are not in m/s
    #[arg(long, value_name = "UNIT")]
    pub speed_unit: Option<SpeedUnit>,
    /// The unit of a CSV odometer whose header names none
    #[arg(long, value_name = "UNIT")]
    pub odometer_unit: Option<LengthUnit>,
    /// The zone of times that name none, such as Asia/Tokyo or +05:30 [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_time_zone, allow_hyphen_values = true)]
    pub time_zone: Option<TimeZone>,
    /// How to read a date such as 01/02/2024
    #[arg(long, value_name = "ORDER", conflicts_with = "time_format")]
    pub date_order: Option<DateOrder>,
    /// The form of times, as for strptime, such as '%d%m%y %H%M%S'
    #[arg(long, value_name = "FORMAT")]
    pub time_format: Option<String>,
    /// The first fix's date in UTC, for NMEA with no RMC or ZDA sentence
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub start_date: Option<Date>,
    /// The encoding of a file with no byte-order mark, such as shift_jis, gbk or windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    pub encoding: Option<&'static Encoding>,
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("no such encoding; some are utf-8, utf-16le, shift_jis, gbk and windows-1252")
}

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[expect(missing_docs)]
pub enum FileFormat {
    Gpx,
    Nmea,
    Csv,
}

/// The order of day, month and year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[expect(missing_docs)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// A unit of distance or height.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[expect(missing_docs)]
pub enum LengthUnit {
    Km,
    Mi,
    M,
    Ft,
}

impl LengthUnit {
    pub(crate) fn metres(self) -> f64 {
        match self {
            Self::Km => 1000.0,
            Self::Mi => 1609.344,
            Self::M => 1.0,
            Self::Ft => 0.3048,
        }
    }
}

/// What a CSV column can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[expect(missing_docs)]
pub enum Field {
    Time,
    Date,
    Lat,
    Lon,
    Valid,
    Speed,
    SpeedLimit,
    Heading,
    Altitude,
    Rpm,
    Ignition,
    Odometer,
    Driver,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// The user's choice of a column for a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// What it holds.
    pub field: Field,
    /// Its name in the file. If this is empty, the field is not read.
    pub header: String,
}

impl FromStr for Column {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.split_once('=').and_then(|(field, header)| {
            Some(Self {
                field: Field::from_str(&field.trim().replace('_', "-"), true).ok()?,
                header: header.trim().to_owned(),
            })
        });
        parsed.ok_or_else(|| {
            let fields = Vec::from_iter(Field::value_variants().iter().map(Field::to_string));
            format!(
                "write FIELD=HEADER, where FIELD is one of {}",
                fields.join(", ")
            )
        })
    }
}
