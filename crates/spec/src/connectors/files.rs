//! Files, logs, spools and standard output.

use rainband_core::Failure;
use rainband_files::{AsCsv, Line};
use rainband_record::Record;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;

use super::adapters::Converted;
use super::{Added, Finish, Intake, Outlet, finished, plain};
use crate::field::Path;
use crate::parse::{Delimiter, LINE, Reader, Texts};
use crate::syntax::{Checked, Many, Setting, ShortForm, Span, Switch, Word, choice, configured};

/// The three sources have the same methods for their formats, and no trait for them.
macro_rules! add {
    ($source:expr, $intake:expr) => {{
        let Intake {
            name,
            topology,
            reader,
            fields,
            finish,
            ..
        } = $intake;
        let source = $source;
        match reader {
            Reader::Json => {
                let early = finish.clone();
                let usual = move |bytes: &[u8]| {
                    let mut record = Record::of_usual_json(bytes)?;
                    early(&mut record).is_ok().then_some(record)
                };
                let records = source.json().then(move |record| finished(record, &finish));
                Added::new(topology, name, records.shortcut(usual), fields)
            }
            Reader::CsvWithHeader(options) => {
                let rows = source
                    .csv_with(options)
                    .then(move |Texts(row)| finished(row, &finish));
                Added::new(topology, name, rows, fields)
            }
            reader => {
                let parse = move |line: Line<'_>| {
                    reader
                        .read(line.bytes())?
                        .map(|record| finished(record, &finish))
                        .transpose()
                };
                Added::new(topology, name, source.parse::<_, _, Failure>(parse), fields)
            }
        }
    }};
}

pub(crate) fn lines<'t>(paths: &Many<String>, intake: Intake<'_, 't, impl Finish>) -> Added<'t> {
    add!(rainband_files::lines(paths.values()), intake)
}

pub(crate) fn follow<'t>(paths: &Many<String>, intake: Intake<'_, 't, impl Finish>) -> Added<'t> {
    add!(rainband_files::follow(paths.values()), intake)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spool {
    directory: Word,
    /// A directory that finished files go to, so that they are not deleted.
    move_to: Option<Word>,
    /// How long a file has to stay unchanged before it is read. The default is 2s.
    quiet_for: Option<Span>,
    /// Ends when no file is left.
    #[serde(default)]
    until_empty: Switch,
}

impl ShortForm for Spool {
    fn of<E: Error>(directory: Word) -> Result<Self, E> {
        Ok(Self {
            directory,
            ..Self::default()
        })
    }
}

impl Spool {
    pub(crate) fn source<'t>(&self, intake: Intake<'_, 't, impl Finish>) -> Added<'t> {
        let spool = configured!(rainband_files::spool(&*self.directory), self =>
            move_to = |spool, directory| spool.move_to(&**directory),
            quiet_for = |spool, time| spool.quiet_for(**time),
            until_empty,
        );
        add!(spool, intake)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Layout {
    /// JSON Lines.
    #[default]
    Json,
    /// With a header.
    Csv,
    /// One field's text.
    Lines,
}

/// The options of a format, which both sinks have.
struct Writing<'a> {
    layout: Layout,
    columns: &'a Many<String>,
    delimiter: Option<&'a Setting<Delimiter>>,
}

/// Adds either sink in its format.
macro_rules! add_in_format {
    ($options:expr, $outlet:expr, $sink:expr) => {{
        let writing = Writing {
            layout: $options.format,
            columns: &$options.columns,
            delimiter: $options.delimiter.as_ref(),
        };
        let (outlet, reread) = ($outlet, |_: &_| None);
        let columns = writing.columns(outlet)?;
        match (writing.layout, columns) {
            (Layout::Lines, columns) => {
                let convert = move |record: &Record| columns[0].require(record).map(plain);
                outlet.add(
                    Converted {
                        sink: $sink,
                        convert,
                        reread,
                    },
                    None,
                );
            }
            (Layout::Csv, columns) => {
                let sink = $sink.format(configured!(writing.csv(&columns), $options => unguarded));
                outlet.add(
                    Converted {
                        sink,
                        convert: picker(columns),
                        reread,
                    },
                    None,
                );
            }
            (Layout::Json, columns) => {
                outlet.add(
                    Converted {
                        sink: $sink.json_lines(),
                        convert: picker(columns),
                        reread,
                    },
                    None,
                );
            }
        }
        Ok(())
    }};
}

fn picker(columns: Vec<Path>) -> impl Fn(&Record) -> Result<Record, Failure> {
    move |record| match &columns[..] {
        [] => Ok(record.clone()),
        some => Ok(some
            .iter()
            .map(|path| (path.name.clone(), path.or_null(record).clone()))
            .collect()),
    }
}

impl Writing<'_> {
    /// Empty for all of each record's fields.
    fn columns(&self, outlet: Outlet<'_, '_>) -> Checked<Vec<Path>> {
        if let Some(delimiter) = self.delimiter.filter(|_| self.layout != Layout::Csv) {
            return Err(delimiter.mistake("`delimiter` goes only with `format: csv`"));
        }
        let fields = &outlet.lane.fields;
        let path = |name: &str, place| {
            fields.path(&Setting {
                value: Path::new(name),
                place,
            })
        };
        match (self.layout, &self.columns[..]) {
            (Layout::Lines, []) => match &fields.names[..] {
                [only] if !fields.is_open => Ok(vec![Path::new(only)]),
                _ if fields.has(LINE) => Ok(vec![Path::new(LINE)]),
                _ => Err(outlet
                    .place
                    .mistake("`lines` writes one field; name it in `columns`")),
            },
            (Layout::Lines, [_, second, ..]) => {
                Err(second.mistake("`lines` writes only one field"))
            }
            (_, columns) => columns.iter().map(|name| path(name, name.place)).collect(),
        }
    }

    fn csv(&self, columns: &[Path]) -> AsCsv {
        let csv = AsCsv::new().delimiter(self.delimiter.map_or(b',', |delimiter| delimiter.0));
        match columns {
            [] => csv,
            some => csv.header(some.iter().map(|path| &path.name)),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Stdout {
    format: Layout,
    /// The fields to write. By default, all.
    pub columns: Many<String>,
    /// For `csv`. The default is a comma.
    delimiter: Option<Setting<Delimiter>>,
    /// For `csv` that only programs read: puts no `'` before text that a spreadsheet would run.
    #[serde(default)]
    unguarded: Switch,
}

impl ShortForm for Stdout {
    fn of<E: Error>(format: Word) -> Result<Self, E> {
        Ok(Self {
            format: choice(&format)?,
            ..Self::default()
        })
    }
}

impl Stdout {
    pub(crate) fn sink(&self, outlet: Outlet<'_, '_>) -> Checked<()> {
        add_in_format!(self, outlet, rainband_files::stdout())
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rolling {
    directory: Word,
    #[serde(default)]
    format: Layout,
    /// The fields to write. By default, all.
    #[serde(default)]
    pub columns: Many<String>,
    /// For `csv`. The default is a comma.
    delimiter: Option<Setting<Delimiter>>,
    /// For `csv` that only programs read: puts no `'` before text that a spreadsheet would run.
    #[serde(default)]
    unguarded: Switch,
    #[serde(default)]
    gzip: Switch,
    /// The size of a file, in bytes. The default is 128 MiB.
    roll_at: Option<Setting<usize>>,
    /// The age of a file. The default is 1m.
    roll_after: Option<Span>,
}

impl ShortForm for Rolling {
    fn of<E: Error>(directory: Word) -> Result<Self, E> {
        Ok(Self {
            directory,
            ..Self::default()
        })
    }
}

impl Rolling {
    pub(crate) fn sink(&self, outlet: Outlet<'_, '_>) -> Checked<()> {
        add_in_format!(
            self,
            outlet,
            configured!(rainband_files::write(&*self.directory), self =>
                gzip,
                roll_at = |files, bytes| files.roll_at(**bytes as u64),
                roll_after = |files, age| files.roll_after(**age),
            )
        )
    }
}
