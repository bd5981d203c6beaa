//! Tells a field that some records lack from one that none has.
//!
//! A sum, a `select` or a column takes a missing field for null. If the fields are not known ahead,
//! as in JSON, a wrong name would thus give nulls and no error.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use rainband_core::{Bolt, Failure, Memo, Output, Setup, Task, Text};
use rainband_record::Record;
use rainband_yaml::is_slip;

use crate::field::{Path, Trace};

/// Input that does not end is judged when so many records have lacked a field, and none has had it.
const MOST_MISSES: u64 = 10_000;
const MOST_NAMES_SHOWN: usize = 20;

/// What a step asks of the fields that it names.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Expect {
    /// Some record has each.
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

/// A step, and its watch over the fields that it names.
pub(crate) struct RollCall<F> {
    step: F,
    fields: Vec<Awaited>,
    expect: Expect,
    is_finite: bool,
    usage: Arc<Usage>,
    /// What earlier runs and other workers have found, as [`Findings`].
    hint: Mutex<Option<Memo>>,
    has_news: AtomicBool,
    closed_tasks: Mutex<BTreeSet<usize>>,
}

/// For each field, how many records have lacked it; or nothing, once one has had it.
type Findings = BTreeMap<String, Option<u64>>;

fn load(hint: Option<&Memo>) -> Findings {
    hint.and_then(|hint| serde_json::from_slice(&hint.load().ok()??).ok())
        .unwrap_or_default()
}

struct Awaited {
    path: Path,
    is_found: AtomicBool,
    misses: AtomicU64,
    /// The name that the first record lacked, and those that it had there.
    first_miss: OnceLock<(Text, Vec<Text>)>,
}

impl<F> RollCall<F> {
    pub(crate) fn new(
        paths: Vec<Path>,
        expect: Expect,
        is_finite: bool,
        usage: Arc<Usage>,
        step: F,
    ) -> Self {
        let awaited = |path| Awaited {
            path,
            is_found: AtomicBool::new(false),
            misses: AtomicU64::new(0),
            first_miss: OnceLock::new(),
        };
        Self {
            step,
            fields: paths.into_iter().map(awaited).collect(),
            expect,
            is_finite,
            usage,
            hint: Mutex::default(),
            has_news: AtomicBool::new(false),
            closed_tasks: Mutex::default(),
        }
    }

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
                let names = || object.fields().iter().map(|it| it.0.clone()).collect();
                field.first_miss.get_or_init(|| (name.clone(), names()));
            }
            Trace::Missing(..) if self.expect == Expect::Present && !self.is_finite => {
                return self.refuse(field);
            }
            Trace::Missing(..) => {}
        }
        Ok(())
    }

    /// The records' field that was surely meant. One that the file uses as well is another.
    fn meant<'a>(&self, field: &'a Awaited) -> Option<&'a Text> {
        let (name, others) = field.first_miss.get()?;
        others
            .iter()
            .find(|other| is_slip(name, other) && !self.usage.mentions(other))
    }

    /// Unless another worker has found it.
    #[cold]
    fn refuse(&self, field: &Awaited) -> Result<(), Failure> {
        self.save();
        if field.is_found.load(Relaxed) {
            return Ok(());
        }
        let advice = match (self.meant(field), field.first_miss.get()) {
            (Some(meant), _) => format!("; did you mean `{meant}`?"),
            (None, Some((_, others))) if !others.is_empty() => {
                let shown = Vec::from_iter(others.iter().take(MOST_NAMES_SHOWN).map(Text::as_str));
                format!("; the first had `{}`.", shown.join("`, `"))
            }
            (None, _) => ".".into(),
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
            if saved.get(field.path.name.as_str()) == Some(&None) {
                field.is_found.store(true, Relaxed);
            }
            let misses = (!field.is_found.load(Relaxed)).then(|| field.misses.load(Relaxed));
            (field.path.name.to_string(), misses)
        };
        let findings = Findings::from_iter(self.fields.iter().map(finding));
        if let (Some(hint), Ok(json)) = (&*hint, serde_json::to_vec(&findings)) {
            // Without it, the next run only looks again.
            _ = hint.save(&json);
        }
    }
}

impl<F> Bolt for RollCall<F>
where
    F: Fn(&Record, &mut Output<Record>) -> Result<(), Failure> + Send + Sync + 'static,
{
    type In = Record;
    type Out = Record;
    type State = ();

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        // A test has few records, and compares the output itself.
        if setup.is_rehearsal() {
            self.fields.clear();
        }
        let hint = setup.hint();
        let findings = load(hint.as_ref());
        for field in &mut self.fields {
            match findings.get(field.path.name.as_str()) {
                Some(Some(misses)) => *field.misses.get_mut() = *misses,
                Some(None) => *field.is_found.get_mut() = true,
                None => {}
            }
        }
        self.hint = Mutex::new(hint);
        Ok(())
    }

    #[inline(always)]
    fn execute(&self, record: &Record, task: &mut Task<Self>) -> Result<(), Failure> {
        self.unfound()
            .try_for_each(|field| self.look_for(field, record))?;
        (self.step)(record, &mut task.out)
    }

    /// A slip ends the run before its first transaction is committed.
    fn flush(&self, _: &mut Task<Self>) -> Result<(), Failure> {
        if self.has_news.swap(false, Relaxed) {
            self.save();
        }
        let slip = self.unfound().find(|field| self.meant(field).is_some());
        slip.map_or(Ok(()), |field| self.refuse(field))
    }

    fn close(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        let mut closed = self.closed_tasks.lock().expect("nothing panics under it");
        closed.insert(task.task_id().index());
        let has_seen_all = closed.len() == task.parallelism() && !task.was_stopped();
        match self.unfound().find(|field| field.misses.load(Relaxed) > 0) {
            Some(field) if has_seen_all && self.expect == Expect::Present => self.refuse(field),
            _ => Ok(()),
        }
    }
}
