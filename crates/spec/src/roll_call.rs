//! Tells a misspelt field from a rare one.
//!
//! A sum, a `select` or a column takes a missing field for null. If the fields are not known ahead,
//! as in JSON, a wrong name would thus give nulls and no error. It is taken for wrong if the records have
//! one of nearly that name, or if all of the input has been read and none had it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use rainband_core::{Failure, Memo, Output, Setup, Text};
use rainband_record::Record;
use rainband_yaml::{is_slip, resembles};
use serde_json::Value;

use crate::field::{Path, Trace};

/// Input that does not end is judged when so many records have lacked a field, and none has had it.
const MOST_MISSES: u64 = 10_000;
/// How many of the records' names are compared with a field's.
const MOST_NAMES: usize = 1000;
const MOST_NAMES_SHOWN: usize = 20;

/// What a step asks of the fields that it names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Expect {
    /// Some record has each, or may yet have it.
    Present,
    /// None is a slip for a field that the records have.
    NoSlip,
}

/// What a file says of its fields, as a whole.
#[derive(Default)]
pub(crate) struct Usage {
    pub optional: Vec<String>,
    pub text: String,
}

impl Usage {
    /// Whether the name stands anywhere as a word of its own, other than as a key of the YAML.
    fn mentions(&self, name: &str) -> bool {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        self.text.match_indices(name).any(|(at, _)| {
            let (before, after) = (&self.text[..at], &self.text[at + name.len()..]);
            !before.ends_with(is_in_word) && !after.starts_with(|c| is_in_word(c) || c == ':')
        })
    }
}

/// A step's watch over the fields that it names. All of the step's tasks share it.
pub(crate) struct RollCall {
    fields: Vec<Awaited>,
    expect: Expect,
    is_finite: bool,
    usage: Arc<Usage>,
    /// What earlier runs and other workers have found, as [`Findings`].
    hint: Mutex<Option<Memo>>,
    has_news: AtomicBool,
    closed_tasks: Mutex<BTreeSet<usize>>,
}

/// For a field: null once a record has had it, or until then the name that it resembles.
type Findings = BTreeMap<String, Value>;

fn load(hint: Option<&Memo>) -> Findings {
    hint.and_then(|hint| serde_json::from_slice(&hint.load().ok()??).ok())
        .unwrap_or_default()
}

struct Awaited {
    path: Path,
    is_found: AtomicBool,
    misses: AtomicU64,
    is_reported: AtomicBool,
    /// The names that records have had where they lacked it.
    compared: Mutex<BTreeSet<Text>>,
    /// The one of those that was surely meant, and one that may have been.
    slip: OnceLock<Text>,
    likeness: OnceLock<Text>,
}

impl RollCall {
    pub(crate) fn new(
        paths: Vec<Path>,
        expect: Expect,
        is_finite: bool,
        usage: Arc<Usage>,
    ) -> Self {
        let awaited = |path| Awaited {
            path,
            is_found: AtomicBool::new(false),
            misses: AtomicU64::new(0),
            is_reported: AtomicBool::new(false),
            compared: Mutex::default(),
            slip: OnceLock::new(),
            likeness: OnceLock::new(),
        };
        Self {
            fields: paths.into_iter().map(awaited).collect(),
            expect,
            is_finite,
            usage,
            hint: Mutex::default(),
            has_news: AtomicBool::new(false),
            closed_tasks: Mutex::default(),
        }
    }

    pub(crate) fn start(&mut self, setup: &Setup<'_>) {
        // A test has few records, and compares the output itself.
        if setup.is_rehearsal() {
            self.fields.clear();
        }
        let hint = setup.hint().filter(|_| !self.fields.is_empty());
        let findings = load(hint.as_ref());
        for field in &mut self.fields {
            match findings.get(field.path.name.as_str()) {
                Some(Value::Null) => *field.is_found.get_mut() = true,
                Some(Value::String(other)) if !self.usage.mentions(other) => {
                    field.likeness = Text::from(other.as_str()).into();
                }
                _ => {}
            }
        }
        self.hint = Mutex::new(hint);
    }

    #[inline(always)]
    pub(crate) fn observe(&self, record: &Record) -> Result<(), Failure> {
        self.unfound()
            .try_for_each(|field| self.look_for(field, record))
    }

    /// For each flush, so that a slip ends the run before its first transaction is committed.
    pub(crate) fn refuse_slips(&self) -> Result<(), Failure> {
        if self.has_news.swap(false, Relaxed) {
            self.save();
        }
        let mut slips = self.unfound().filter(|field| field.slip.get().is_some());
        slips.try_for_each(|field| self.refuse(field))
    }

    pub(crate) fn close(&self, task: &Output<Record>) -> Result<(), Failure> {
        let mut closed = self.closed_tasks.lock().expect("nothing panics under it");
        closed.insert(task.task_id().index());
        let has_seen_all = closed.len() == task.parallelism() && !task.was_stopped();
        let is_missed =
            |field: &&Awaited| field.misses.load(Relaxed) > 0 || field.likeness.get().is_some();
        (self
            .unfound()
            .filter(|field| has_seen_all && is_missed(field)))
        .try_for_each(|field| self.judge(field))
    }

    #[inline]
    fn unfound(&self) -> impl Iterator<Item = &Awaited> {
        self.fields
            .iter()
            .filter(|field| !field.is_found.load(Relaxed))
    }

    #[inline(never)]
    fn look_for(&self, field: &Awaited, record: &Record) -> Result<(), Failure> {
        match field.path.trace(record) {
            Trace::InNull => {}
            Trace::Found => {
                field.is_found.store(true, Relaxed);
                self.has_news.store(true, Relaxed);
            }
            Trace::Missing(name, object) if field.misses.load(Relaxed) < MOST_MISSES => {
                field.misses.fetch_add(1, Relaxed);
                self.compare(field, name, object);
            }
            Trace::Missing(..) if !self.is_finite => return self.judge(field),
            Trace::Missing(..) => {}
        }
        Ok(())
    }

    /// A name that the file uses as well is another field.
    fn compare(&self, field: &Awaited, name: &str, object: &Record) {
        let mut compared = field.compared.lock().expect("nothing panics under it");
        for (other, _) in object.fields() {
            let is_new = compared.len() < MOST_NAMES
                && !compared.contains(other)
                && compared.insert(other.clone());
            if is_new && resembles(name, other) && !self.usage.mentions(other) {
                field.likeness.get_or_init(|| other.clone());
                if is_slip(name, other) {
                    field.slip.get_or_init(|| other.clone());
                }
            }
        }
    }

    /// For a field that has had its chance to turn up.
    fn judge(&self, field: &Awaited) -> Result<(), Failure> {
        match field.likeness.get() {
            _ if self.expect == Expect::NoSlip => {}
            Some(_) => return self.refuse(field),
            None if self.is_finite => return self.refuse(field),
            None if field.is_reported.load(Relaxed) || field.is_reported.swap(true, Relaxed) => {}
            None => log::warn!(
                "no record has had the field `{}` so far, which is null without it. If it is \
                 rare, name it in `optional_fields`",
                field.path.name
            ),
        }
        Ok(())
    }

    /// Unless another worker has found it.
    #[cold]
    fn refuse(&self, field: &Awaited) -> Result<(), Failure> {
        self.save();
        if field.is_found.load(Relaxed) {
            return Ok(());
        }
        let others = field.compared.lock().expect("nothing panics under it");
        let others = Vec::from_iter(others.iter().take(MOST_NAMES_SHOWN).map(Text::as_str));
        let advice = match field.slip.get().or(field.likeness.get()) {
            Some(meant) => format!("; did you mean `{meant}`?"),
            None if others.is_empty() => ".".into(),
            None => format!("; they have `{}`.", others.join("`, `")),
        };
        Err(Failure::stop(format_args!(
            "no record has had the field `{}`{advice} If it may be absent from all, name it in \
             `optional_fields`, at the top of the file",
            field.path.name
        )))
    }

    fn save(&self) {
        let hint = self.hint.lock().expect("nothing panics under it");
        let saved = load(hint.as_ref());
        let finding = |field: &Awaited| {
            if saved.get(field.path.name.as_str()) == Some(&Value::Null) {
                field.is_found.store(true, Relaxed);
            }
            let finding = match field.is_found.load(Relaxed) {
                true => Value::Null,
                false => field.likeness.get()?.as_str().into(),
            };
            Some((field.path.name.to_string(), finding))
        };
        let findings = Findings::from_iter(self.fields.iter().filter_map(finding));
        if let (Some(hint), Ok(json)) = (&*hint, serde_json::to_vec(&findings)) {
            // Without it, the next run only looks again.
            _ = hint.save(&json);
        }
    }
}
