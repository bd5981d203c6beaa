//! A task's signals, from its worker to the head.

use std::sync::Arc;

use crate::metrics::Hitch;
use crate::runtime::Run;
use crate::runtime::remote::{Call, HEAD, Message, Order, Remote, Told};
use crate::topology::TaskId;
use crate::txn::{Notice, Prepared, Section, Signal};

/// `origin` is the generation, the task's unit and the transaction.
pub(super) fn tell_head(run: &Run, (generation, task, id): (u64, usize, u64), signal: &Signal) {
    let (remote, mut tail) = (run.remote.as_ref().expect("it has a head"), Vec::new());
    let what = match signal {
        Signal::HasWork => Told::HasWork,
        Signal::IsDue => Told::IsDue,
        Signal::CaughtUp => Told::CaughtUp,
        Signal::InputEnded => Told::InputEnded,
        Signal::Failed => {
            let mut cause = None;
            run.note(|stats| cause = stats.trouble(Hitch::Processing).take());
            Told::Failed(cause.map(|trouble| trouble.cause).unwrap_or_default())
        }
        Signal::Prepared(part) => {
            // The head weighs dead letters against all that their component has done.
            remote.report(run, run.task_of(task));
            tail.extend(part.sections.iter().map(|section| &section.bytes[..]));
            let listed = |it: &Section| (it.label.clone(), it.bytes.len(), it.is_stored, it.once);
            Told::Prepared {
                sections: part.sections.iter().map(listed).collect(),
                saved: part.saved,
                was_active: part.was_active,
                records: part.records,
                load: part.load,
                rejected: part.rejected,
                notice: part.notice.as_ref().map(|notice| notice.had_records()),
            }
        }
    };
    remote.send(
        HEAD,
        &Message::Told {
            generation,
            task,
            id,
            what,
        },
        &tail,
    );
}

/// What the head makes of that.
pub(in crate::runtime) fn signal_of(
    run: &Run,
    task: TaskId,
    id: u64,
    told: Told,
    mut tail: &[u8],
) -> Signal {
    match told {
        Told::HasWork => Signal::HasWork,
        Told::IsDue => Signal::IsDue,
        Told::CaughtUp => Signal::CaughtUp,
        Told::InputEnded => Signal::InputEnded,
        Told::Failed(cause) => {
            let (component, now) = (run.graph.name(task.component), run.clock.now());
            run.note(|stats| stats.rolled_back(component, &cause, now));
            Signal::Failed
        }
        Told::Prepared {
            sections,
            saved,
            was_active,
            records,
            load,
            rejected,
            notice,
        } => {
            let section = |(label, len, is_stored, once)| Section {
                bytes: tail.split_off(..len).expect("the tail has each").into(),
                label,
                is_stored,
                once,
            };
            let far = |had_records| FarNotice {
                remote: run.remote.clone().expect("it has followers"),
                source: task.component,
                unit: run.unit(task),
                id,
                had_records,
            };
            Signal::Prepared(Arc::new(Prepared {
                sections: sections.into_iter().map(section).collect(),
                notice: notice.map(|had_records| Box::new(far(had_records)) as _),
                saved,
                was_active,
                records,
                load,
                rejected,
            }))
        }
    }
}

/// Stands for a notice that a follower keeps.
struct FarNotice {
    remote: Arc<Remote>,
    source: usize,
    unit: usize,
    id: u64,
    had_records: bool,
}

impl FarNotice {
    fn send(&self, call: Call) {
        let order = Message::Order(Order::Notify(self.unit, self.id, call));
        self.remote.send(self.remote.homes[self.unit], &order, &[]);
    }
}

impl Notice for FarNotice {
    fn source(&self) -> usize {
        self.source
    }

    fn had_records(&self) -> bool {
        self.had_records
    }

    fn commit(&self, _: u64) {
        self.send(Call::Commit);
    }

    fn committed(&self) {
        self.send(Call::Committed);
    }

    fn success(&self, _: u64) {
        self.send(Call::Success);
    }
}
