//! Steps 5 and 6: a decided transaction reaches the dead letters, its sinks and its sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::coordinator::Setback;
use crate::runtime::Run;
use crate::runtime::sink::{AnySink, Commit, Head};
use crate::topology::{Error, Failure, Fault, PANIC_LIMIT, TaskId};
use crate::txn::store::{Layout, Store, may_pass};
use crate::txn::{Complete, LETTERS, Label, Notice, OUTPUT, Work};

pub(super) struct Applier {
    run: Arc<Run>,
    /// For each component.
    sinks: Vec<Option<Arc<dyn AnySink>>>,
    identity: u64,
    /// The store as this run found it, with the parts that it takes over, until it has recovered.
    found: Option<(Store, Layout)>,
    pub reapplied: Arc<Mutex<BTreeSet<String>>>,
    /// The last transaction that each writer of each sink is known to have committed.
    heads: BTreeMap<(usize, usize), u64>,
    /// Set while it is unknown how much of a transaction has been applied.
    in_doubt: bool,
    letters_through: u64,
    noticed_through: u64,
    panics: u32,
}

impl Applier {
    pub(super) fn new(
        run: Arc<Run>,
        sinks: Vec<Option<Arc<dyn AnySink>>>,
        store: Store,
        kept: Layout,
    ) -> Self {
        Self {
            run,
            sinks,
            identity: store.manifest.identity,
            found: Some((store, kept)),
            reapplied: Arc::default(),
            heads: BTreeMap::new(),
            in_doubt: true,
            letters_through: 0,
            noticed_through: 0,
            panics: 0,
        }
    }

    /// Returns the highest id that is taken.
    pub(super) fn run(&mut self, work: &Work) -> Result<u64, Setback> {
        let result = match work {
            Work::Recover => self.recover(),
            Work::Apply(complete) => self.finish(complete).map(|()| complete.id),
            Work::Decide(..) | Work::Settle(_) => unreachable!("they are for the other lane"),
        };
        self.in_doubt = result.is_err();
        result.inspect(|_| self.panics = 0)
    }

    fn recover(&mut self) -> Result<u64, Setback> {
        let (store, kept) = self.found.clone().expect("it recovers once");
        let mut taken = store.manifest.decided;
        for (component, head) in self.read_heads()? {
            let mut own = self.heads.range((component, 0)..(component + 1, 0));
            let is_known = match head.state == self.identity {
                true => head.transaction <= store.manifest.decided,
                // Ids go on from above what is adopted, so a later commit shows that it was.
                false => own.any(|(_, &id)| id > head.transaction),
            };
            if is_known {
                continue;
            }
            let found = match head.state == self.identity {
                true => format!(
                    "transaction {}, and this state ends at {}",
                    head.transaction, store.manifest.decided
                ),
                false => "output from other state".into(),
            };
            if !self.run.graph.components[component].adopts {
                let cause = format!(
                    "it already holds {found}, so going on would skip or double output. Run with the \
                     state that filled it, or empty it, or call `adopt` on it to add to what it holds"
                );
                return Err(Setback::of(
                    self.run.graph.name(component),
                    Failure::stop(cause),
                ));
            }
            taken = taken.max(head.transaction);
        }
        let is_kept = |label: &Label| {
            kept.get(&label.component)
                .is_some_and(|c| c.parts.contains_key(OUTPUT))
        };
        let wanted =
            |label: &Label| label.part == LETTERS || label.part == OUTPUT && is_kept(label);
        for object in store
            .objects
            .iter()
            .filter(|object| object.id() > store.manifest.applied)
        {
            let sections: Vec<_> = (object.read(&*store.disk, wanted).collect::<Result<_, _>>())
                .map_err(|error| Setback::Fatal(Error::state(store.disk.path(), error)))?;
            let outputs = sections.iter().filter(|(label, _)| label.part == OUTPUT);
            if object.id() == store.manifest.decided && store.manifest.is_closed {
                self.reapplied
                    .lock()
                    .extend(outputs.map(|(label, _)| label.component.clone()));
            }
            self.apply(
                object.id(),
                sections.iter().map(|(label, bytes)| (*label, &bytes[..])),
            )?;
        }
        self.found = None;
        Ok(taken)
    }

    fn finish(&mut self, complete: &Complete) -> Result<(), Setback> {
        let id = complete.id;
        let notices: Vec<_> = complete
            .parts
            .iter()
            .filter_map(|part| part.notice.as_deref())
            .collect();
        let mut sources: Vec<_> = notices
            .iter()
            .copied()
            .filter(|n| n.had_records())
            .collect();
        sources.dedup_by_key(|notice| notice.source());
        if std::mem::replace(&mut self.noticed_through, id) < id {
            self.notify(&sources, |notice| notice.commit(id))?;
        }
        if self.in_doubt {
            self.read_heads()?;
        }
        self.apply(
            id,
            complete
                .sections()
                .map(|section| (&section.label, &section.bytes[..])),
        )?;
        self.notify(&notices, |notice| notice.committed())?;
        self.notify(&sources, |notice| notice.success(id))
    }

    fn notify(&self, notices: &[&dyn Notice], tell: impl Fn(&dyn Notice)) -> Result<(), Setback> {
        notices.iter().try_for_each(|&notice| {
            Fault::catch(|| {
                tell(notice);
                Ok(())
            })
            .map_err(|fault| {
                Setback::of(
                    self.run.graph.name(notice.source()),
                    Failure::stop(format_args!("in a notice: {fault}")),
                )
            })
        })
    }

    fn read_heads(&mut self) -> Result<Vec<(usize, Head)>, Setback> {
        let mut all = Vec::new();
        for (component, sink) in self.sinks.clone().into_iter().enumerate() {
            let heads = Fault::catch(|| sink.map_or(Ok(Vec::new()), |sink| sink.heads()));
            for head in heads.map_err(|fault| self.setback(component, fault))? {
                if head.state == self.identity {
                    self.heads
                        .insert((component, head.writer), head.transaction);
                }
                all.push((component, head));
            }
        }
        Ok(all)
    }

    fn apply<'a>(
        &mut self,
        id: u64,
        sections: impl Iterator<Item = (&'a Label, &'a [u8])>,
    ) -> Result<(), Setback> {
        let (letters, outputs): (Vec<_>, Vec<_>) = sections
            .filter(|(label, _)| label.is_applied())
            .partition(|(label, _)| label.part == LETTERS);
        if !letters.is_empty() && self.letters_through < id {
            let (prefix, lines) = (
                format!("{:x}-{id}", self.identity),
                letters.iter().map(|(_, bytes)| *bytes),
            );
            let delivered =
                self.run
                    .dead_letters
                    .deliver_lines(&self.run, &prefix, lines, self.in_doubt);
            delivered.map_err(|error| match &error {
                Error::DeadLetters { cause, .. } if may_pass(cause) => {
                    Setback::Retry(error.to_string())
                }
                _ => Setback::Fatal(error),
            })?;
            self.letters_through = id;
        }
        let writers = outputs.into_iter().filter_map(|(label, bytes)| {
            let writer = TaskId {
                component: self.run.graph.find(&label.component)?,
                index: label.task,
            };
            let is_due = self
                .heads
                .get(&(writer.component, writer.index))
                .is_none_or(|&head| head < id);
            is_due.then_some((writer, bytes))
        });
        let mut setback = Ok(());
        for (writer, result) in self.commit_all(id, writers.collect()) {
            match result {
                Ok(()) => _ = self.heads.insert((writer.component, writer.index), id),
                Err(fault) => setback = setback.and(Err(self.setback(writer.component, fault))),
            }
        }
        setback
    }

    /// Writers that wait for a database do so at the same time.
    fn commit_all(
        &self,
        id: u64,
        outputs: Vec<(TaskId, &[u8])>,
    ) -> Vec<(TaskId, Result<(), Fault>)> {
        let sink = |writer: TaskId| {
            self.sinks[writer.component]
                .as_ref()
                .expect("it has output")
        };
        let (run, state, in_doubt) = (&self.run, self.identity, self.in_doubt);
        let commit = |(writer, bytes): (TaskId, &[u8])| {
            let head = Head {
                state,
                writer: writer.index,
                transaction: id,
            };
            let commit = Commit::new(run, writer.component, head, in_doubt);
            (writer, Fault::catch(|| sink(writer).commit(bytes, &commit)))
        };
        let (mut apart, mut here): (Vec<_>, Vec<_>) = outputs
            .into_iter()
            .partition(|&(writer, _)| sink(writer).is_durable() && !run.clock.is_fake());
        here.extend(apart.pop());
        std::thread::scope(|scope| {
            let threads: Vec<_> = apart
                .into_iter()
                .map(|output| scope.spawn(move || commit(output)))
                .collect();
            let mut results: Vec<_> = here.into_iter().map(commit).collect();
            results.extend(
                threads
                    .into_iter()
                    .map(|thread| thread.join().expect("panics are caught")),
            );
            results
        })
    }

    fn setback(&mut self, component: usize, fault: Fault) -> Setback {
        self.panics += u32::from(matches!(fault, Fault::Panicked(_)));
        let failure = match fault {
            Fault::Failed(failure) => failure,
            panic if self.panics < PANIC_LIMIT => Failure::retry(panic),
            panic => Failure::stop(panic),
        };
        Setback::of(self.run.graph.name(component), failure)
    }
}
