use std::collections::HashMap;

use rainband_core::operate::ComponentView;

use crate::model::HotKey;

/// What is left of a weight after each look: half of it, after about ten.
const DECAY: f64 = 0.93;
const TRACKED: usize = 500;
const SHOWN: usize = 10;

/// The keys that most of one component's recent inputs have had.
#[derive(Default)]
pub(super) struct HotKeys {
    keys: HashMap<String, Seen>,
    total: f64,
}

#[derive(Default)]
struct Seen {
    /// How many inputs its samples stand for.
    weight: f64,
    /// Whether it has been sampled more often than chance would have it.
    is_sure: bool,
    task: usize,
}

impl HotKeys {
    pub(super) fn add(&mut self, component: &ComponentView) {
        self.total *= DECAY;
        self.keys.values_mut().for_each(|seen| seen.weight *= DECAY);
        for (task, view) in component.tasks.iter().enumerate() {
            let (keys, weight) = (&view.keys.0, view.keys.1 as f64);
            for key in keys {
                let seen = self.keys.entry(key.json.clone()).or_default();
                // Among millions of keys, each that happens to be sampled would look hot.
                seen.is_sure |= weight == 1.0 || seen.weight >= 2.0 * weight;
                (seen.weight, seen.task) = (seen.weight + weight, task);
                self.total += weight;
            }
        }
        if self.keys.len() > TRACKED {
            let mut weights = Vec::from_iter(self.keys.values().map(|seen| seen.weight));
            let least = *weights
                .select_nth_unstable_by(TRACKED, |a, b| b.total_cmp(a))
                .1;
            self.keys.retain(|_, seen| seen.weight > least);
        }
    }

    pub(super) fn hottest(&self) -> Vec<HotKey> {
        let sure = self
            .keys
            .iter()
            .filter(|(_, seen)| seen.is_sure && seen.weight >= 0.1);
        let mut all = Vec::from_iter(sure);
        all.sort_by(|a, b| b.1.weight.total_cmp(&a.1.weight).then(a.0.cmp(b.0)));
        let hot = |(key, seen): (&String, &Seen)| HotKey {
            key: key.clone(),
            share: seen.weight / self.total,
            task: seen.task,
        };
        all.into_iter().take(SHOWN).map(hot).collect()
    }
}
