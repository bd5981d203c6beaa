//! Spreads a topology anew, by what it is measured to cost.

use std::time::Duration;

use super::release::{check_workers, cores_for, idle_workers};
use super::{Cluster, view};
use crate::Error;
use crate::mesh::ask_for_load;
use crate::model::{Outcome, Rebalance};
use crate::placement::{Costs, derive_parallelism, lay_out, set_parallelism, worker_loads};
use crate::records::{Layout, Phase, Record, Stage};

const MEASURING: Duration = Duration::from_secs(2);

/// Unasked, a topology is spread anew only if its busiest worker has this many cores' work, and
/// would be left with no more than this share of it.
const LEAST_LOAD: f64 = 0.25;
const LEAST_GAIN: f64 = 0.75;

impl Cluster {
    /// Measures a topology for a moment, and spreads it anew. Under exactly once, state follows its keys.
    pub fn rebalance(&self, name: &str, change: Rebalance) -> Result<Outcome, Error> {
        let (before, _) = Record::fetch(&self.0.keeper, name)?;
        check_at_rest(name, &before)?;
        let (profile, old) = (&before.release.profile, &before.release.layout);
        let (workers, mut counts) = (
            check_workers(change.workers.unwrap_or(before.seats.len()))?,
            counts_of(&before),
        );
        let mut notes = set_parallelism(profile, &mut counts, &change.parallelism)?;

        let mut changes = profile
            .components
            .iter()
            .zip(counts_of(&before))
            .zip(&counts);
        if let Some(((sketch, _), _)) =
            changes.find(|((it, then), now)| *now < then && it.needs_its_tasks)
        {
            return Err(Error::Invalid(format!(
                "`{}` keeps state for each task, and can have fewer only with `merge_tasks`",
                sketch.name
            )));
        }

        let measured = self.measure(name, &before);
        if change.auto {
            let costs = measured.as_ref().map_err(Clone::clone)?;
            let cores = cores_for(&self.0.keeper.tree(), workers);
            notes.extend(derive_parallelism(
                profile,
                &mut counts,
                &change.parallelism,
                costs,
                cores,
            ));
        }
        let layout = lay_out(
            profile,
            &counts,
            workers,
            old,
            measured.as_ref().unwrap_or(&Costs::default()),
        );
        notes.push(match &measured {
            Ok(costs) => format!(
                "The busiest worker has had work for {:.2} of a core, and should have {:.2}.",
                peak(old, before.seats.len(), costs, true),
                peak(&layout, workers, costs, false),
            ),
            Err(error) => format!("Tasks are spread by their number, as {error}."),
        });
        notes.extend(idle_workers(&layout, workers));
        if !profile.is_transactional {
            notes.push("It does not run exactly once, so its tasks start with empty state.".into());
        }

        if change.dry_run {
            let mut record = before;
            respread(&mut record, layout, workers);
            let status = self
                .view()
                .topologies
                .into_iter()
                .find(|it| it.name == name)
                .map(|it| it.status);
            let mut topology = view::topology(&self.0.keeper.tree(), name, &record);
            topology.status = status.unwrap_or(topology.status);
            return Ok(Outcome { topology, notes });
        }
        let record = self.adopt(name, &before, &layout, workers)?;
        Ok(self.outcome(name, &record, notes))
    }

    /// Spreads a topology anew if that would help much, and lose nothing.
    pub(crate) fn even_out(&self, name: &str) -> Result<(), Error> {
        let (before, _) = Record::fetch(&self.0.keeper, name)?;
        let (release, workers) = (&before.release, before.seats.len());
        if workers == 1
            || !release.profile.is_transactional
            || check_at_rest(name, &before).is_err()
        {
            return Ok(());
        }
        let (old, costs) = (&release.layout, self.measure(name, &before)?);
        let layout = lay_out(&release.profile, &counts_of(&before), workers, old, &costs);
        let now = peak(old, workers, &costs, true);
        let then = peak(&layout, workers, &costs, false);
        let has_moved_partitions = (layout.values().zip(old.values()))
            .any(|(new, old)| new.partitions.is_empty() != old.partitions.is_empty());
        // The old layout is also reckoned as the new one is, or a slow machine would be taken for
        // skew for ever.
        let to_beat = match has_moved_partitions {
            true => now,
            false => now.min(peak(old, workers, &costs, false)),
        };
        if now >= LEAST_LOAD && then <= LEAST_GAIN * to_beat {
            log::info!(
                "`{name}` is spread anew: its busiest worker has work for {now:.2} of a core, and should have {then:.2}"
            );
            self.adopt(name, &before, &layout, workers)?;
        }
        Ok(())
    }

    fn measure(&self, name: &str, record: &Record) -> Result<Costs, Error> {
        let unmeasured = || {
            Error::Unavailable(format!(
                "not all workers of `{name}` run, and so its load cannot be measured"
            ))
        };
        let tree = self.0.keeper.tree();
        let ask = |seat: &Option<_>| {
            let presence = tree
                .presence(name, seat.as_ref())
                .filter(|it| it.phase >= Phase::Running)?;
            ask_for_load(&self.0.security, presence.address, record.round).ok()?
        };
        let ask_all = || {
            record
                .seats
                .iter()
                .map(ask)
                .collect::<Option<Vec<_>>>()
                .ok_or_else(unmeasured)
        };
        let earlier = ask_all()?;
        std::thread::sleep(MEASURING);
        Ok(Costs::between(earlier.into_iter().zip(ask_all()?)))
    }

    fn adopt(
        &self,
        name: &str,
        before: &Record,
        layout: &Layout,
        workers: usize,
    ) -> Result<Record, Error> {
        Record::update(&self.0.keeper, name, |record| {
            check_at_rest(name, record)?;
            if let [now, then] =
                [&*record, before].map(|it| (it.id, it.release.number, &it.release.layout))
                && now != then
            {
                return Err(Error::Unavailable(format!(
                    "`{name}` was changed while it was measured; try again"
                )));
            }
            respread(record, layout.clone(), workers);
            Ok(true)
        })
    }
}

fn check_at_rest(name: &str, record: &Record) -> Result<(), Error> {
    match (record.stage, &record.fallback) {
        (Stage::Running, None) => Ok(()),
        (Stage::Running, Some(_)) => Err(Error::Unavailable(format!(
            "`{name}` is being upgraded; try again after that"
        ))),
        _ => Err(Error::Conflict(format!("`{name}` no longer runs"))),
    }
}

fn counts_of(Record { release, .. }: &Record) -> Vec<usize> {
    release
        .profile
        .components
        .iter()
        .map(|it| release.layout[&it.name].workers.len())
        .collect()
}

fn peak(layout: &Layout, workers: usize, costs: &Costs, is_measured: bool) -> f64 {
    worker_loads(layout, workers, costs, is_measured)
        .into_iter()
        .fold(0.0, f64::max)
}

fn respread(record: &mut Record, layout: Layout, workers: usize) {
    (record.release.layout, record.round) = (layout, record.round + 1);
    record.seats.resize(workers, None);
    record.is_emptied = !record.release.profile.is_transactional;
}
