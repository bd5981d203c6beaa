/// Where on a cluster the tasks of a source or a sink can run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Locality {
    /// In any workers, each of which has its own instance of it. One of a source's instances lists
    /// the partitions, and one of a sink's commits what all have prepared.
    Anywhere,
    /// All in one worker, on any machine.
    #[default]
    OneProcess,
    /// All in one worker, on the node that `submit` names, as it uses that machine's files.
    OneMachine,
    /// It is refused, for this reason.
    Nowhere(&'static str),
}
