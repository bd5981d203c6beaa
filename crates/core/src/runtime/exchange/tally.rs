use crate::topology::TaskId;

/// How many tuples a sender has given to each task. Two tallies tell where an emit between them
/// went, whatever the grouping, and at no cost to other emits.
#[derive(Default)]
pub(crate) struct Tally(pub(super) Vec<(TaskId, usize)>);

impl Tally {
    /// The tasks that have been given more since `earlier`.
    pub(crate) fn since(self, earlier: &Self) -> Vec<TaskId> {
        let pairs = self.0.into_iter().zip(&earlier.0);
        let grown = pairs.filter(|(now, earlier)| now.1 > earlier.1);
        grown.map(|(now, _)| now.0).collect()
    }
}
