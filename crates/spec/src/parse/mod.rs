//! From text to a record, in a source or in a `parse` step.

mod access_log;
mod types;

use std::borrow::Cow;

use rainband_core::{Failure, Text};
use rainband_files::{Csv, split_csv};
use rainband_record::{Datum, Record};
use rainband_yaml::Place;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;

pub(crate) use types::{Texts, Types};

use crate::field::Path;
use crate::lane::{Columns, Fields};
use crate::syntax::{
    Checked, FromText, Many, Mapping, Setting, ShortForm, Switch, Word, choice, configured,
};

pub(crate) const LINE: &str = "line";

/// How text becomes a record.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parse {
    pub format: Option<Format>,
    /// In a step: the field to parse, whose place the new ones take. The default is `line`.
    pub field: Option<Setting<Path>>,
    /// For `regex`: the pattern. Each named group, as `(?<name>...)`, is a field.
    pattern: Option<Setting<Regex>>,
    /// For `csv` without a header: the names of its columns.
    columns: Option<Many<String>>,
    /// For `csv`. By default a file's header shows it, and else it is a comma.
    delimiter: Option<Setting<Delimiter>>,
    /// For `csv` with a header: the lines above that, such as a title.
    skip_lines: Option<Setting<u32>>,
    /// For `csv` with a header: reads a row such as `Total,,1250.5` as data, and not as a dead letter.
    #[serde(default)]
    keep_totals: Switch,
    /// Converts fields, which in CSV and patterns are otherwise text.
    #[serde(default)]
    types: Mapping<types::Type>,
    /// Reads `1,5` as one and a half, in `types`.
    #[serde(default)]
    decimal_comma: Switch,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    /// The text itself, as the field `line`.
    Lines,
    /// An object.
    Json,
    Csv,
    /// The common or combined format of Apache and nginx.
    AccessLog,
    Regex,
}

impl ShortForm for Parse {
    fn of<E: Error>(format: Word) -> Result<Self, E> {
        Ok(Self {
            format: Some(choice(&format)?),
            ..Self::default()
        })
    }
}

impl FromText for Regex {
    fn from_text(pattern: &str) -> Result<Self, String> {
        Self::new(pattern).map_err(|error| error.to_string())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Delimiter(pub u8);

impl FromText for Delimiter {
    fn from_text(text: &str) -> Result<Self, String> {
        match text.as_bytes() {
            br"\t" | b"tab" => Ok(Self(b'\t')),
            &[only] if !b"\"\r\n".contains(&only) => Ok(Self(only)),
            _ => {
                Err("a delimiter is `tab` or one ASCII character, and no quote or line end".into())
            }
        }
    }
}

impl Parse {
    /// `usual` is the format if nothing says which, and `None` where there is no text to parse.
    /// A header must have the `columns`.
    pub(crate) fn parser(
        &self,
        usual: Option<Format>,
        place: Place,
        columns: &Columns,
    ) -> Checked<Parser> {
        let implied = (self.pattern.as_ref().map(|_| Format::Regex))
            .or(self.columns.as_ref().map(|_| Format::Csv));
        let format = match (self.format.or(implied), usual) {
            (Some(_), None) => {
                return Err(place.mistake("this source gives fields, so it can have only `types`"));
            }
            (format, usual) => format.or(usual),
        };
        let for_others = [
            (
                "pattern",
                self.pattern.as_ref().map(|it| it.place),
                Format::Regex,
                "regex",
            ),
            (
                "columns",
                self.columns.as_ref().map(|it| it[0].place),
                Format::Csv,
                "csv",
            ),
            (
                "delimiter",
                self.delimiter.as_ref().map(|it| it.place),
                Format::Csv,
                "csv",
            ),
            (
                "skip_lines",
                self.skip_lines.as_ref().map(|it| it.place),
                Format::Csv,
                "csv",
            ),
            (
                "keep_totals",
                self.keep_totals.then_some(self.keep_totals.place),
                Format::Csv,
                "csv",
            ),
        ];
        for (key, given, own, name) in for_others {
            if let Some(place) = given.filter(|_| format != Some(own)) {
                return Err(place.mistake(format_args!("`{key}` goes only with `format: {name}`")));
            }
        }
        let reader = match format {
            Some(Format::Lines) => Reader::Lines,
            Some(Format::Json) | None => Reader::Json,
            Some(Format::AccessLog) => Reader::AccessLog(access_log::NAMES.map(Text::from).into()),
            Some(Format::Regex) => self.regex(place)?,
            Some(Format::Csv) => self.csv(columns)?,
        };
        let mut fields = reader.fields();
        match reader {
            Reader::CsvWithHeader(_) => fields.headers.push(columns.clone()),
            Reader::Csv(..) | Reader::Regex(..) => fields.untyped = fields.names.clone(),
            _ => {}
        }
        let types = Types::new(&self.types, *self.decimal_comma, &fields)?;
        if !matches!(reader, Reader::Json) {
            fields = fields.with(self.types.iter().map(|(name, _)| name.as_str()));
        }
        Ok(Parser {
            reader,
            fields,
            types,
        })
    }

    fn regex(&self, place: Place) -> Checked<Reader> {
        let pattern = self
            .pattern
            .as_ref()
            .ok_or_else(|| place.mistake("`regex` needs a `pattern`"))?;
        let groups = pattern.capture_names().enumerate();
        let groups = Vec::from_iter(groups.filter_map(|(at, name)| Some((name?.into(), at))));
        match groups.is_empty() {
            true => {
                Err(pattern.mistake("the pattern has no named group, such as `(?<level>\\w+)`"))
            }
            false => Ok(Reader::Regex(pattern.value.clone(), groups)),
        }
    }

    fn csv(&self, asked_for: &Columns) -> Checked<Reader> {
        let Some(columns) = &self.columns else {
            // The reader takes names that last as long as the program, as a struct's do.
            let names = Vec::from_iter(
                asked_for
                    .borrow()
                    .iter()
                    .map(|name| &*name.to_string().leak()),
            );
            return Ok(Reader::CsvWithHeader(
                configured!(Csv::new().columns(names.leak()), self =>
                    delimiter = |csv, delimiter| csv.delimiter(delimiter.0),
                    skip_lines = |csv, lines| csv.skip_lines(lines.value.into()),
                    keep_totals,
                ),
            ));
        };
        let names = Fields::exactly(columns.values()).names;
        match &self.skip_lines {
            Some(lines) => {
                Err(lines
                    .mistake("with `columns` every line is a row; without, the header names them"))
            }
            None if names.len() < columns.len() => {
                Err(columns[0].mistake("two columns have the same name"))
            }
            None => Ok(Reader::Csv(
                self.delimiter.as_ref().map_or(b',', |it| it.0),
                names,
            )),
        }
    }
}

pub(crate) struct Parser {
    pub reader: Reader,
    pub fields: Fields,
    pub types: Types,
}

#[derive(Clone)]
pub(crate) enum Reader {
    Lines,
    Json,
    /// With the names of its fields.
    AccessLog(Box<access_log::Names>),
    /// With each named group's number.
    Regex(Regex, Vec<(Text, usize)>),
    /// With its delimiter and its columns.
    Csv(u8, Vec<Text>),
    /// Only a file has a header, so only the file sources read this.
    CsvWithHeader(Csv),
}

impl Reader {
    fn fields(&self) -> Fields {
        match self {
            Self::Lines => Fields::exactly([LINE]),
            Self::Json | Self::CsvWithHeader(_) => Fields::UNKNOWN,
            Self::AccessLog(_) => Fields::exactly(access_log::NAMES),
            Self::Csv(_, names) => Fields::exactly(names.iter().cloned()),
            Self::Regex(_, groups) => Fields::exactly(groups.iter().map(|group| group.0.clone())),
        }
    }

    /// For text that is not from a file.
    pub(crate) fn without_header(&self, place: Place) -> Checked<Self> {
        match self {
            Self::CsvWithHeader(_) => {
                Err(place.mistake("there is no header here, so `csv` needs `columns`"))
            }
            other => Ok(other.clone()),
        }
    }

    /// Blank text is no record, unless it is read as a line.
    #[inline]
    pub(crate) fn read(&self, bytes: &[u8]) -> Result<Option<Record>, Failure> {
        let text = || str::from_utf8(bytes).map_err(|_| Failure::reject("it is not UTF-8"));
        let record = match self {
            Self::Lines => Record::of_one((LINE.into(), text()?.into())),
            Self::AccessLog(names) => {
                return access_log::read(bytes, names).map_err(Failure::reject);
            }
            Self::Json if let Some(record) = Record::of_usual_json(bytes) => record,
            _ if bytes.trim_ascii_start().is_empty() => return Ok(None),
            Self::Json => serde_json::from_str(text()?.trim_start_matches('\u{feff}'))
                .map_err(Failure::reject)?,
            Self::Regex(regex, groups) => {
                let found = regex.captures(text()?);
                let found =
                    found.ok_or_else(|| Failure::reject("it does not match the pattern"))?;
                let value = |at: usize| Datum::from(found.get(at).map(|group| group.as_str()));
                Record::of_distinct(groups.iter().map(|(name, at)| (name.clone(), value(*at))))
            }
            Self::Csv(delimiter, columns) => {
                let row = split_csv(
                    text()?.trim_end_matches(['\r', '\n']),
                    *delimiter,
                    |cells| match cells.len() {
                        found if found == columns.len() => Ok(Record::of_distinct(
                            columns.iter().cloned().zip(cells.map(Datum::from)),
                        )),
                        found => Err(Cow::from(format!(
                            "the row has {found} fields, and there are {} columns",
                            columns.len()
                        ))),
                    },
                );
                row.map_err(Cow::from).flatten().map_err(Failure::reject)?
            }
            Self::CsvWithHeader(_) => unreachable!("the file sources read this themselves"),
        };
        Ok(Some(record))
    }
}
