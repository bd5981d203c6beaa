//! An entry of `steps`. Each kind is made of the library's operators.

mod aggregate;
mod each;
mod join;
mod keyed;
mod measures;
mod route;
mod slots;
mod window;

use rainband_yaml::{Place, Placed};

use crate::Secrets;
use crate::expression::Expression;
use crate::field::Path;
use crate::lane::Lane;
use crate::parse::Parse;
use crate::shell;
use crate::syntax::{Checked, Many, Mapping, Setting, Short, Word, one_of};

const LATE: &str = "late";

one_of! {
    /// What is done to records.
    struct Step {
        /// The sources or earlier steps that it reads. The default is the step above.
        #[serde(default)]
        from: Many<String>,
    }
    enum Kind {
        /// Replaces a field of text with the fields that it holds.
        parse: Parse(Short<Parse>),
        /// Keeps the records for which this expression is true.
        filter: Filter(Setting<Expression>),
        /// Adds or replaces fields, each with an expression. One can use those above it.
        set: Set(Mapping<Setting<Expression>>),
        /// Keeps only these fields, in this order.
        select: Select(Many<Path>),
        /// Drops these fields.
        remove: Remove(Many<String>),
        /// Makes a record of each word of a field's text, or each item of its list.
        split: Split(Short<each::Split>),
        /// Sends each record down the first stream whose condition is true, as `STEP.STREAM`; or else
        /// down `STEP.other`.
        route: Route(Mapping<Setting<Expression>>),
        /// Adds what a database has for the record's key.
        look_up: LookUp(Placed<keyed::LookUp>),
        /// Keeps only the first record of each key.
        distinct: Distinct(Short<keyed::Distinct>),
        /// Counts, sums and the like: by key, and over all time or in windows.
        aggregate: Aggregate(aggregate::Aggregate),
        /// Pairs each record with those of another stream that have its key.
        join: Join(Placed<join::Join>),
        /// A bolt in any language, which speaks Storm's multilang protocol.
        shell: Shell(shell::Bolt),
    }
}

/// Whether the order of a component's input shows in its results.
#[derive(Clone, Copy)]
pub(crate) enum Order {
    Matters,
    /// As far as the order of its output does.
    PassesOn,
    DoesNotMatter,
}

/// A step's streams.
pub(crate) struct Built<'t> {
    pub main: Option<Lane<'t>>,
    /// Each with its name, and its place if the file has one for it.
    pub named: Vec<(String, Place, Lane<'t>)>,
}

impl<'t> From<Lane<'t>> for Built<'t> {
    fn from(lane: Lane<'t>) -> Self {
        Self {
            main: Some(lane),
            named: Vec::new(),
        }
    }
}

impl<'t> Built<'t> {
    fn with_late(lane: Lane<'t>, late: Option<Lane<'t>>) -> Self {
        let late = late.map(|late| Lane {
            time: Err("they are late".into()),
            ..late
        });
        let named = late.map(|late| (LATE.into(), Place::default(), late));
        Self {
            main: Some(lane),
            named: named.into_iter().collect(),
        }
    }
}

impl<'a> Kind<'a> {
    pub(crate) fn other_input(self) -> Option<&'a Word> {
        match self {
            Self::Join(join) => Some(&join.with),
            _ => None,
        }
    }

    pub(crate) fn order(self) -> Order {
        match self {
            Self::Aggregate(aggregate) => aggregate.order(),
            Self::Join(join) if join.goes_by_time_alone() => Order::PassesOn,
            Self::Distinct(_) | Self::Join(_) => Order::Matters,
            Self::Shell(bolt) if !*bolt.stateless => Order::Matters,
            _ => Order::PassesOn,
        }
    }
}

impl Step {
    /// `other` is its [`other_input`](Kind::other_input), and `is_read` tells of its named streams.
    pub(crate) fn build<'t>(
        &self,
        name: &Placed<String>,
        input: &Lane<'t>,
        other: Option<&Lane<'t>>,
        secrets: Secrets,
        is_read: &dyn Fn(&str) -> bool,
    ) -> Checked<Built<'t>> {
        Ok(match self.kind(name.place)? {
            Kind::Parse(parse) => each::parse(name, input, parse)?.into(),
            Kind::Filter(condition) => each::filter(name, input, condition)?.into(),
            Kind::Set(fields) => each::set(name, input, fields)?.into(),
            Kind::Select(fields) => each::select(name, input, fields)?.into(),
            Kind::Remove(fields) => each::remove(name, input, fields)?.into(),
            Kind::Split(split) => split.build(name, input)?.into(),
            Kind::Route(routes) => route::build(name, input, routes, is_read)?,
            Kind::LookUp(look_up) => look_up.build(name, look_up.place, input, secrets)?.into(),
            Kind::Distinct(distinct) => distinct.build(name, input)?.into(),
            Kind::Aggregate(aggregate) => aggregate.build(name, input)?,
            Kind::Shell(bolt) => {
                let (main, named) = bolt.build(name, input)?;
                Built { main, named }
            }
            Kind::Join(join) => {
                let sides = [input, other.expect("a join has another input")];
                join.build(name, join.place, sides, is_read(LATE))?
            }
        })
    }
}

/// Has the engine refuse state that the step stored while it meant something else.
fn define_state(lane: &Lane<'_>, component: &str, meaning: &str) {
    let defined = lane.stream.topology().define_state(component, meaning);
    defined.expect("the step has added it");
}
