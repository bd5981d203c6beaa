//! What a topology has been measured to cost.

use std::collections::BTreeMap;

use rainband_core::operate::share::{KEY_GROUPS, Load};

/// By component. One that has not been measured is missing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Costs(pub BTreeMap<String, Cost>);

#[derive(Clone, Debug, Default)]
pub(crate) struct Cost {
    /// The share of the time that each task has been at work.
    pub tasks: Vec<f64>,
    /// These two count tuples.
    pub key_groups: Vec<u64>,
    pub partitions: BTreeMap<String, u64>,
}

impl Cost {
    /// In cores.
    pub(crate) fn total(&self) -> f64 {
        self.tasks.iter().sum()
    }
}

impl Costs {
    /// From each worker's load at two moments of one run.
    pub(crate) fn between(loads: impl IntoIterator<Item = (Load, Load)>) -> Self {
        let mut costs = BTreeMap::<String, Cost>::new();
        for (mut earlier, later) in loads {
            let span = later
                .elapsed
                .saturating_sub(earlier.elapsed)
                .as_secs_f64()
                .max(1e-3);
            for (name, now) in later.components {
                let then = earlier.components.remove(&name).unwrap_or_default();
                let cost = costs.entry(name).or_default();
                cost.tasks.resize(now.busy.len(), 0.0);
                for (at, busy) in now.busy.iter().enumerate() {
                    let before = then.busy.get(at).copied().unwrap_or_default();
                    cost.tasks[at] += busy.saturating_sub(before).as_secs_f64() / span;
                }
                for (group, count) in now.key_groups.iter().enumerate() {
                    cost.key_groups.resize(KEY_GROUPS, 0);
                    cost.key_groups[group] +=
                        count.saturating_sub(*then.key_groups.get(group).unwrap_or(&0));
                }
                for (partition, records) in now.partitions {
                    let before = *then.partitions.get(&partition).unwrap_or(&0);
                    *cost.partitions.entry(partition).or_default() +=
                        records.saturating_sub(before);
                }
            }
        }
        Self(costs)
    }
}
