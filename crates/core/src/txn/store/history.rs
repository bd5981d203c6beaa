use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Object, Store};
use crate::state::{History, Problem, Saving};
use crate::txn::Label;

/// What a store holds of one part of one component's state.
pub(crate) struct PartHistory<'a> {
    pub store: &'a Store,
    pub component: &'a str,
    pub part: &'a str,
    /// Shows that a long restore is not stuck.
    pub after_each: &'a dyn Fn(),
}

impl PartHistory<'_> {
    fn owns(&self, label: &Label) -> bool {
        label.component == self.component && label.part == self.part
    }

    /// Files before the base are kept only for their output, and may be in an older layout.
    fn objects(&self) -> impl Iterator<Item = &Arc<Object>> {
        let base = self.store.manifest.compaction.base;
        (self.store.objects.iter()).filter(move |object| object.id() >= base)
    }
}

impl History for PartHistory<'_> {
    fn keys(&self) -> u64 {
        let labels = self
            .objects()
            .flat_map(|object| object.labels())
            .filter(|label| self.owns(label));
        let latest = BTreeMap::from_iter(labels.map(|label| (label.task, label.keys)));
        // Tables are sized by this before a record is read, and each key takes at least a byte.
        let keys = latest.into_values().fold(0, u64::saturating_add);
        keys.min(self.store.bytes())
    }

    fn replay(
        &self,
        wanted: &dyn Fn(usize) -> bool,
        read: &mut dyn FnMut(Saving<'_>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let is_wanted = |label: &Label| self.owns(label) && wanted(label.task);
        for object in self.objects() {
            for section in object.read(&*self.store.disk, is_wanted) {
                let (label, bytes) = section.map_err(|error| error.to_string())?;
                read(Saving {
                    task: label.task,
                    bytes: &bytes,
                    is_stale: object.id() < self.store.manifest.compaction.cycle,
                })?;
                (self.after_each)();
            }
        }
        Ok(())
    }
}
