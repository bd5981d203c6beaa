//! Steps 5 and 6: a decided transaction reaches the dead letters, its sinks and its sources.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::heads::{check_not_ahead, check_not_behind};
use super::lane::Setback;
use crate::runtime::Run;
use crate::runtime::sink::{AnySink, Commit, Head, Past};
use crate::topology::{Error, Failure, Fault, PANIC_LIMIT, TaskId};
use crate::txn::store::{Confirmed, Layout, Store, may_pass};
use crate::txn::{Complete, LETTERS, Label, Notice, OUTPUT, Work};

pub(super) struct Applier {
    run: Arc<Run>,
    /// For each component.
    sinks: Vec<Option<Arc<dyn AnySink>>>,
    identity: u64,
    /// The store as this run found it, with the parts that it takes over, until it has recovered.
    found: Option<(Store, Layout)>,
    pub reapplied: Arc<Mutex<BTreeSet<String>>>,
    /// It goes into each manifest.
    pub confirmed: Arc<Mutex<Confirmed>>,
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
        let mut confirmed = store.manifest.confirmed.clone();
        confirmed.retain(|sink, _| run.graph.find(sink).is_some());
        Self {
            run,
            confirmed: Arc::new(Mutex::new(confirmed)),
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
        for (component, heads) in self.read_heads()? {
            let (sink, state) = (&self.run.graph.components[component], self.identity);
            let fits = check_not_ahead(&heads, state, store.manifest.decided)
                .and_then(|()| self.check_not_behind(component, &heads));
            match fits {
                Err(_) if sink.adopts => {
                    taken = heads
                        .iter()
                        .map(|head| head.transaction)
                        .fold(taken, u64::max);
                    self.confirmed.lock().remove(&sink.name);
                }
                other => other.map_err(|failure| Setback::of(&sink.name, failure))?,
            }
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
        self.each_sink(|sink| sink.recovered())?;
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
            for (component, heads) in self.read_heads()? {
                self.check_not_behind(component, &heads)
                    .map_err(|failure| Setback::of(self.run.graph.name(component), failure))?;
            }
        }
        self.apply(
            id,
            complete
                .sections()
                .map(|section| (&section.label, &section.bytes[..])),
        )?;
        if complete.is_last {
            self.each_sink(|sink| sink.close())?;
        }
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

    /// Calls each sink, and returns the results with their components.
    fn each_sink<R>(
        &mut self,
        call: impl Fn(&dyn AnySink) -> Result<R, Failure>,
    ) -> Result<Vec<(usize, R)>, Setback> {
        let sinks = self.sinks.clone().into_iter().enumerate();
        let results = sinks.filter_map(|(component, sink)| {
            let sink = sink?;
            let first = TaskId {
                component,
                index: 0,
            };
            let result = timed(&self.run, first, || Ok((component, call(&*sink)?)));
            Some(result.map_err(|fault| self.setback(component, fault)))
        });
        results.collect()
    }

    fn read_heads(&mut self) -> Result<Vec<(usize, Vec<Head>)>, Setback> {
        let all = self.each_sink(|sink| sink.heads())?;
        for (component, heads) in &all {
            let own = heads.iter().filter(|head| head.state == self.identity);
            self.heads
                .extend(own.map(|head| ((*component, head.writer), head.transaction)));
        }
        Ok(all)
    }

    fn check_not_behind(&self, component: usize, heads: &[Head]) -> Result<(), Failure> {
        match self.confirmed.lock().get(self.run.graph.name(component)) {
            Some(confirmed) => check_not_behind(heads, self.identity, confirmed),
            None => Ok(()),
        }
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
                    .deliver_lines(&self.run, id, &prefix, lines, self.in_doubt);
            delivered.map_err(|error| match &error {
                Error::DeadLetters { cause, .. } if may_pass(cause) => {
                    Setback::Retry(None, error.to_string())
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
        let mut writers: Vec<_> = writers.collect();
        writers.sort_by_key(|&(writer, _)| writer);
        // In the order in which they were added, so that one sink's rows can refer to another's.
        let mut sinks = writers.chunk_by(|a, b| a.0.component == b.0.component);
        sinks.try_for_each(|writers| self.commit_sink(id, writers))
    }

    fn commit_sink(&mut self, id: u64, writers: &[(TaskId, &[u8])]) -> Result<(), Setback> {
        let mut setback = Ok(());
        for (writer, result) in self.commit_all(id, writers) {
            match result {
                Ok(has_head) => {
                    self.heads.insert((writer.component, writer.index), id);
                    if has_head {
                        let sink = self.run.graph.name(writer.component).into();
                        self.confirmed
                            .lock()
                            .entry(sink)
                            .or_default()
                            .insert(writer.index, id);
                    }
                }
                Err(fault) => setback = setback.and(Err(self.setback(writer.component, fault))),
            }
        }
        setback
    }

    /// Writers that wait for a database do so at the same time.
    fn commit_all(
        &self,
        id: u64,
        outputs: &[(TaskId, &[u8])],
    ) -> Vec<(TaskId, Result<bool, Fault>)> {
        let sink = |writer: TaskId| {
            self.sinks[writer.component]
                .as_ref()
                .expect("it has output")
        };
        let (run, state, in_doubt) = (&self.run, self.identity, self.in_doubt);
        let confirmed = &*self.confirmed;
        let commit = |(writer, bytes): (TaskId, &[u8])| {
            let head = Head {
                state,
                writer: writer.index,
                transaction: id,
            };
            let confirmed = (confirmed.lock().get(run.graph.name(writer.component)))
                .and_then(|writers| writers.get(&writer.index).copied());
            let commit = Commit::new(
                run,
                writer.component,
                head,
                Some(Past {
                    in_doubt,
                    confirmed,
                }),
            );
            (
                writer,
                timed(run, writer, || sink(writer).commit(bytes, &commit)),
            )
        };
        let (mut apart, mut here): (Vec<_>, Vec<_>) = outputs
            .iter()
            .copied()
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

/// Calls a sink. The time counts as its writer's, so that a slow or hung one is seen.
fn timed<R>(
    run: &Run,
    writer: TaskId,
    call: impl FnOnce() -> Result<R, Failure>,
) -> Result<R, Fault> {
    // Stored output may be that of a writer which an earlier run had, and this one lacks.
    let index = writer.index % run.graph.components[writer.component].parallelism;
    let stopwatch = &run.probe(TaskId { index, ..writer }).commits;
    stopwatch.start(run.clock.read().real);
    let result = Fault::catch(call);
    stopwatch.stop(run.clock.read().real);
    result
}
