//! Joins a file's sources, steps and sinks by their names.

use std::sync::Arc;

use rainband_core::{Topology, TopologyError};
use rainband_yaml::{Mistake, Place, Placed, unknown};

use crate::Secrets;
use crate::content::Content;
use crate::lane::{Columns, Lane};
use crate::roll_call::Usage;
use crate::steps::{Built, Order};
use crate::syntax::{Checked, Many, Word};

type Name = Placed<String>;

const MOST_COMPONENTS: usize = 1000;

/// A step or a sink, as far as its inputs go.
struct Reader<'a> {
    name: &'a Name,
    from: Vec<Word>,
    /// The other side of a join.
    with: Option<&'a Word>,
    order: Order,
}

impl Reader<'_> {
    fn inputs(&self) -> impl Iterator<Item = &Word> {
        self.from.iter().chain(self.with)
    }

    /// Whether it reads any stream of this component.
    fn reads(&self, component: &str) -> bool {
        self.inputs()
            .any(|input| input.split('.').next() == Some(component))
    }
}

pub(crate) fn build(
    file: &Content,
    text: &str,
    topology: &Topology,
    secrets: Secrets,
) -> Checked<()> {
    // A source of CSV finds its header by the columns that later steps name, so a trial comes first.
    let columns = Vec::from_iter(file.sources.iter().map(|_| Columns::default()));
    let usage = Arc::new(Usage {
        optional: file.optional_fields.values(),
        text: text.into(),
    });
    wire(file, &Topology::new(), secrets, &columns, &usage)?;
    wire(file, topology, secrets, &columns, &usage)
}

fn wire(
    file: &Content,
    topology: &Topology,
    secrets: Secrets,
    columns: &[Columns],
    usage: &Arc<Usage>,
) -> Checked<()> {
    let names = names(file)?;
    let readers = readers(file)?;
    let (steps, sinks) = readers.split_at(file.steps.len());
    let is_read = |stream: &str| {
        readers
            .iter()
            .flat_map(Reader::inputs)
            .any(|input| **input == stream)
    };
    let mut lanes = Lanes {
        all: Vec::new(),
        names: &names,
    };
    let ordered = needing_order(&readers);
    for ((name, source), columns) in file.sources.iter().zip(columns) {
        let keeps_order = ordered.iter().any(|reader| reader.reads(name));
        let lane = Lane {
            usage: usage.clone(),
            ..source.build(name, topology, secrets, keeps_order, columns)?
        };
        let named = source.named(name, &lane);
        lanes.add(
            name,
            Built {
                main: Some(lane),
                named,
            },
        );
    }
    for ((name, step), reader) in file.steps.iter().zip(steps) {
        let (input, other) = (
            lanes.merged(reader)?,
            reader.with.map(|with| lanes.find(with)).transpose()?,
        );
        let is_read = &|stream: &str| is_read(&format!("{}.{stream}", **name));
        let built = step.build(name, &input, other, secrets, is_read)?;
        lanes.add(name, built);
    }
    for ((name, sink), reader) in file.sinks.iter().zip(sinks) {
        sink.build(name, &lanes.merged(reader)?, secrets)?;
    }
    // A stream without a place is one that the file need not use.
    let mut unread = lanes
        .all
        .iter()
        .filter(|(name, place, _)| !is_read(name) && *place != Place::default());
    if let Some((name, place, _)) = unread.next() {
        return Err(place.mistake(format_args!(
            "nothing reads `{name}`, so its records would be lost; name it in the `from` of a step or a sink"
        )));
    }
    topology.validate().map_err(|error| {
        let (TopologyError::Component { component, .. }
        | TopologyError::Parallelism { component, .. }) = &error
        else {
            return Mistake::new(error);
        };
        let own = names
            .iter()
            .find(|name| component.split('.').next() == Some(name));
        own.map_or(Place::default(), |name| name.place)
            .mistake(&error)
    })
}

fn names(file: &Content) -> Checked<Vec<&Name>> {
    let (sources, steps) = (
        file.sources.iter().map(|entry| &entry.0),
        file.steps.iter().map(|entry| &entry.0),
    );
    let all = Vec::from_iter(
        sources
            .chain(steps)
            .chain(file.sinks.iter().map(|entry| &entry.0)),
    );
    if file.sources.is_empty() || file.sinks.is_empty() {
        return Err(Mistake::new(
            "a topology needs at least one entry in `sources`, and one in `sinks`",
        ));
    } else if let Some(name) = all.get(MOST_COMPONENTS) {
        return Err(name.place.mistake(format_args!(
            "a file can have {MOST_COMPONENTS} entries at most"
        )));
    }
    for (at, name) in all.iter().enumerate() {
        if name.trim().is_empty() || name.contains('.') {
            return Err(name.place.mistake("a name cannot be empty, or have a dot"));
        } else if let Some(first) = all[..at].iter().find(|other| other.value == name.value) {
            return Err(name.place.mistake(format_args!(
                "the name `{}` is on line {} too",
                name.value, first.place.line
            )));
        }
    }
    Ok(all)
}

/// The steps, and then the sinks.
fn readers(file: &Content) -> Checked<Vec<Reader<'_>>> {
    let from = |name: &Name, given: &Many<String>, above: Option<&Name>| match (&given[..], above) {
        ([], Some(above)) => Ok(vec![Word {
            value: above.value.clone(),
            place: name.place,
        }]),
        ([], None) => Err(name
            .place
            .mistake("there are several sources, so it needs `from`")),
        (given, _) => Ok(given.to_vec()),
    };
    let mut above = (file.sources.len() == 1).then_some(&file.sources[0].0);
    let mut readers = Vec::new();
    for (name, step) in file.steps.iter() {
        let kind = step.kind(name.place)?;
        readers.push(Reader {
            name,
            from: from(name, &step.from, above)?,
            with: kind.other_input(),
            order: kind.order(),
        });
        above = Some(name);
    }
    for (name, sink) in file.sinks.iter() {
        let order = sink.kind(name.place)?.order();
        readers.push(Reader {
            name,
            from: from(name, &sink.from, above)?,
            with: None,
            order,
        });
    }
    Ok(readers)
}

/// Those whose results, or those of one further on, show the order of their input.
fn needing_order<'a>(readers: &'a [Reader<'a>]) -> Vec<&'a Reader<'a>> {
    let mut found = Vec::<&Reader<'_>>::new();
    for reader in readers.iter().rev() {
        let is_needed = match reader.order {
            Order::Matters => true,
            Order::PassesOn => found.iter().any(|later| later.reads(reader.name)),
            Order::DoesNotMatter => false,
        };
        found.extend(is_needed.then_some(reader));
    }
    found
}

/// The streams so far, each with its name and the place that makes it.
struct Lanes<'a, 't> {
    all: Vec<(String, Place, Lane<'t>)>,
    names: &'a [&'a Name],
}

impl<'t> Lanes<'_, 't> {
    fn add(&mut self, name: &Name, Built { main, named }: Built<'t>) {
        self.all
            .extend(main.map(|lane| (name.value.clone(), name.place, lane)));
        for (stream, place, lane) in named {
            self.all.push((format!("{}.{stream}", **name), place, lane));
        }
    }

    fn find(&self, wanted: &Word) -> Checked<&Lane<'t>> {
        if let Some((.., lane)) = self.all.iter().find(|(name, ..)| *name == **wanted) {
            return Ok(lane);
        }
        let known = || self.all.iter().map(|(name, ..)| name.as_str());
        let own = Vec::from_iter(known().filter(|name| name.split('.').next() == Some(wanted)));
        let wanted_name = &wanted.value;
        Err(wanted.mistake(match self.names.iter().any(|name| name.value == *wanted_name) {
            true if own.is_empty() => format!("`{wanted_name}` is not above this; only a source or an earlier step can be read"),
            true => format!("`{wanted_name}` has several streams; say which in `from`: `{}`", own.join("`, `")),
            false => unknown("source or step", wanted, known()),
        }))
    }

    fn merged(&self, reader: &Reader<'_>) -> Checked<Lane<'t>> {
        let lanes = reader
            .from
            .iter()
            .map(|name| self.find(name))
            .collect::<Checked<Vec<_>>>()?;
        let mut merged = lanes[0].clone();
        for lane in &lanes[1..] {
            merged.fields = merged.fields.or(&lane.fields);
            merged.is_finite &= lane.is_finite;
            merged.has_moving_end |= lane.has_moving_end;
            merged.is_ordered |= lane.is_ordered;
            merged.sources.extend(lane.sources.iter().cloned());
            merged.totals = merged.totals.or(lane.totals.clone());
            merged.time = match (merged.time, lane.time.clone()) {
                (Ok(a), Ok(b)) if a != b => {
                    Err("its inputs have different `event_time` fields".into())
                }
                (a, b) => a.and(b),
            };
        }
        if lanes.len() > 1 {
            let others = lanes[1..].iter().map(|lane| lane.stream);
            merged.stream = merged
                .stream
                .merge(&format!("{}.merge", **reader.name), others);
        }
        Ok(merged)
    }
}
