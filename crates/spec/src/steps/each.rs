//! Steps that look at one record at a time.

use std::mem::take;

use rainband_core::{Failure, Text};
use rainband_record::{Datum, Field, Record};
use rainband_yaml::Placed;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;
use smallvec::SmallVec;

use crate::expression::Expression;
use crate::field::Path;
use crate::lane::{Columns, Fields, Lane};
use crate::parse::{Format, LINE, Parse};
use crate::roll_call::Expect;
use crate::syntax::{Checked, Many, Mapping, Setting, Short, ShortForm, Word};

pub(super) fn filter<'t>(
    name: &str,
    input: &Lane<'t>,
    condition: &Setting<Expression>,
) -> Checked<Lane<'t>> {
    let condition = condition.on(&input.fields)?;
    Ok(input.on(input.each(name, move |record, out| {
        if condition.holds(record)? {
            out.emit(take(record));
        }
        Ok(())
    })))
}

pub(super) fn set<'t>(
    name: &Placed<String>,
    input: &Lane<'t>,
    given: &Mapping<Setting<Expression>>,
) -> Checked<Lane<'t>> {
    let (mut fields, mut each) = (input.fields.clone(), Vec::<(Text, Expression)>::new());
    for (field, expression) in given.iter() {
        if field.contains('.') && !fields.has(field) {
            return Err(field.place.mistake("`set` cannot reach into an object; set the outer field, as in `user: \"{'id': user.id}\"`"));
        }
        each.push((field.as_str().into(), expression.on(&fields)?));
        fields = fields.with([field.as_str()]);
    }
    if each.is_empty() {
        return Err(name
            .place
            .mistake("`set` needs a field and its expression, as in `total: price * quantity`"));
    }
    let blame = |field: &Text, cause| Failure::reject(format_args!("for `{field}`: {cause}"));
    let stream = input.each(name, move |record, out| {
        if let [(field, expression)] = &each[..] {
            let value = expression.compute(record, &[]);
            record.set(field, value.map_err(|cause| blame(field, cause))?);
            out.emit(take(record));
            return Ok(());
        }
        let mut added = SmallVec::<Field, 4>::new();
        for (field, expression) in &each {
            let value = expression.compute(record, &added);
            added.push((field.clone(), value.map_err(|cause| blame(field, cause))?));
        }
        out.emit(record.with(added));
        Ok(())
    });
    Ok(input.changed(name, stream, fields, |field| {
        given.iter().any(|(set, _)| *field == set.as_str())
    }))
}

pub(super) fn select<'t>(name: &str, input: &Lane<'t>, kept: &Many<Path>) -> Checked<Lane<'t>> {
    let paths = input.key(kept)?.0;
    let mut fields = Fields::exactly(paths.iter().map(|path| path.leaf().clone()));
    let untyped = paths
        .iter()
        .filter(|path| input.fields.is_untyped(&path.name));
    fields.untyped = untyped.map(|path| path.leaf().clone()).collect();
    if fields.names.len() < paths.len() {
        return Err(kept[0].mistake("two of these fields would have the same name"));
    }
    let named = paths.clone();
    let stream = input.process(name, &named, Expect::Present, move |record, out| {
        let field = |path: &Path| (path.leaf().clone(), path.or_null(record).clone());
        out.emit(Record::of_distinct(paths.iter().map(field)));
        Ok(())
    });
    Ok(input.changed(name, stream, fields, |field| {
        kept.iter().all(|path| path.name != *field)
    }))
}

pub(super) fn remove<'t>(
    name: &str,
    input: &Lane<'t>,
    dropped: &Many<String>,
) -> Checked<Lane<'t>> {
    let remedy = "`select` the fields to keep, or `set` the outer one to what should stay of it";
    dropped
        .iter()
        .try_for_each(|field| input.fields.allow_whole(field, field.place, remedy))?;
    let names = Vec::from_iter(dropped.values().into_iter().map(Text::from));
    let (fields, gone) = (input.fields.clone().without(&names), names.clone());
    let named = Vec::from_iter(names.iter().map(|name| Path::new(name)));
    let stream = input.process(name, &named, Expect::NoSlip, move |record, out| {
        let kept = record
            .fields()
            .iter()
            .filter(|field| !gone.contains(&field.0));
        out.emit(kept.cloned().collect());
        Ok(())
    });
    Ok(input.changed(name, stream, fields, |field| names.contains(field)))
}

#[inline(always)]
fn is_alone(record: &Record, field: &Path) -> bool {
    matches!(record.fields(), [(only, _)] if *only == field.name)
}

/// A copy of a record, with new fields in place of the one that they are made of.
#[inline(always)]
fn replaced(record: &Record, old: &Path, new: impl IntoIterator<Item = Field>) -> Record {
    let kept = record.fields().iter().filter(|field| field.0 != old.name);
    kept.cloned().chain(new).collect()
}

/// As [`replaced`]. Its size is mostly known ahead, so that it is made in its allocation.
#[inline(always)]
fn replaced_by_one(record: &Record, old: &Path, new: Field) -> Record {
    let all = record.fields();
    match all.iter().position(|field| field.0 == old.name) {
        Some(at) if new.0 == old.name || record.field(&new.0).is_none() => {
            let kept = all[..at].iter().chain(&all[at + 1..]);
            Record::of_distinct(kept.cloned().chain([new]))
        }
        _ => replaced(record, old, [new]),
    }
}

#[cold]
fn is_not(path: &Path, value: &Datum, wanted: &str) -> Failure {
    Failure::reject(format_args!(
        "`{}` is {}, and not {wanted}",
        path.name,
        value.kind()
    ))
}

pub(super) fn parse<'t>(name: &str, input: &Lane<'t>, parse: &Short<Parse>) -> Checked<Lane<'t>> {
    let field = parse.field.clone().unwrap_or(Setting {
        value: Path::new(LINE),
        place: parse.place,
    });
    let (field, parser) = (
        input.fields.path(&field)?,
        parse.parser(Some(Format::Json), parse.place, &Columns::default())?,
    );
    let (reader, new, types) = (
        parser.reader.without_header(parse.place)?,
        parser.fields,
        parser.types,
    );
    let mut fields = input
        .fields
        .clone()
        .without(std::slice::from_ref(&field.name))
        .with(new.names.clone());
    if new.is_open {
        fields = Fields::UNKNOWN.with(fields.names);
    }
    fields.untyped.extend(new.untyped.iter().cloned());
    let old = field.name.clone();
    let stream = input.each(name, move |record, out| {
        let value = field.require(record)?;
        let text = value
            .as_str()
            .ok_or_else(|| is_not(&field, value, "text"))?;
        match reader.read(text.as_bytes())? {
            Some(mut parsed) => {
                types.apply(&mut parsed)?;
                out.emit(match is_alone(record, &field) {
                    true => parsed,
                    false => replaced(record, &field, parsed.fields().iter().cloned()),
                });
            }
            // A blank line is no record; but one with other fields must not be lost.
            None if record.fields().len() > 1 => {
                return Err(Failure::reject(format_args!("`{}` is blank", field.name)));
            }
            None => {}
        }
        Ok(())
    });
    Ok(input.changed(name, stream, fields, |field| {
        *field == old || new.has(field)
    }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Split {
    field: Setting<Path>,
    /// The field that takes its place. By default it has the same name.
    into: Option<Word>,
    /// What separates the parts of a text. By default, any white space.
    by: Option<Word>,
}

impl ShortForm for Split {
    fn of<E: Error>(field: Word) -> Result<Self, E> {
        Ok(Self {
            field: Setting {
                value: Path::new(&field),
                place: field.place,
            },
            into: None,
            by: None,
        })
    }
}

impl Split {
    pub(super) fn build<'t>(&self, name: &str, input: &Lane<'t>) -> Checked<Lane<'t>> {
        if let Some(by) = self.by.as_ref().filter(|by| by.is_empty()) {
            return Err(by.mistake("`by` cannot be empty"));
        }
        let (field, by) = (input.fields.path(&self.field)?, self.by.as_deref().cloned());
        let into = self
            .into
            .as_ref()
            .map_or(field.leaf().clone(), |name| name.as_str().into());
        let changed = [field.name.clone(), into.clone()];
        let fields = input.fields.clone().without(&changed).with([into.clone()]);
        let stream = input.each(name, move |record, out| {
            match (field.require(record)?, &by) {
                // The words of a line alone are made in their places.
                (Datum::Text(text), None) if is_alone(record, &field) && is_plain(text) => {
                    // What may panic comes first, or the name would be kept on the stack to be dropped.
                    for word in text.split_ascii_whitespace().map(Text::from) {
                        out.emit(Record::of_one((into.clone(), Datum::Text(word))));
                    }
                    Ok(())
                }
                (value, by) => parts(value, by.as_deref(), |part| {
                    out.emit(replaced_by_one(record, &field, (into.clone(), part)))
                })
                .ok_or_else(|| is_not(&field, value, "text or a list")),
            }
        });
        Ok(input.changed(name, stream, fields, |field| changed.contains(field)))
    }
}

/// `None` if the value is of a kind that has no parts.
fn parts(value: &Datum, by: Option<&str>, mut each: impl FnMut(Datum)) -> Option<()> {
    match (value, by) {
        (Datum::Text(text), None) => text.split_whitespace().for_each(|word| each(word.into())),
        (Datum::Text(text), Some(by)) => {
            let parts = text
                .split(by)
                .map(str::trim)
                .filter(|part| !part.is_empty());
            parts.for_each(|part| each(part.into()));
        }
        (Datum::List(items), _) => items.iter().cloned().for_each(each),
        (Datum::Null, _) => {}
        _ => return None,
    }
    Some(())
}

/// Whether ASCII's white space splits it as Unicode's does, which has the vertical tab too.
#[inline]
fn is_plain(text: &str) -> bool {
    // With no early exit, it is vectorised.
    text.bytes()
        .fold(true, |plain, byte| plain & byte.is_ascii() & (byte != 0x0b))
}
