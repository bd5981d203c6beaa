//! Whether what a sink holds fits the state that is about to feed it.

use std::collections::BTreeMap;

use crate::runtime::sink::{Head, fallen_behind};
use crate::topology::Failure;

/// Refuses a sink with output that this state, which has `decided` so much, does not know of.
pub(super) fn check_not_ahead(heads: &[Head], state: u64, decided: u64) -> Result<(), Failure> {
    let own = || heads.iter().filter(|head| head.state == state);
    let unknown = heads.iter().find(|head| match head.state == state {
        true => head.transaction > decided,
        // Ids go on from above what is adopted, so a later commit shows that it was.
        false => own().all(|own| own.transaction <= head.transaction),
    });
    let found = match unknown {
        None => return Ok(()),
        Some(head) if head.state == state => format!(
            "transaction {}, and this state ends at {decided}",
            head.transaction
        ),
        Some(_) => "output from other state".into(),
    };
    Err(Failure::stop(format_args!(
        "it already holds {found}, so going on would skip or double output. Run with the state \
         that filled it, or empty it, or add to what it holds: call `adopt` on it, or run with \
         `--adopt NAME`"
    )))
}

/// Refuses a sink that has lost a commit that one of its writers had `confirmed`.
pub(super) fn check_not_behind(
    heads: &[Head],
    state: u64,
    confirmed: &BTreeMap<usize, u64>,
) -> Result<(), Failure> {
    let is_there = |&(&writer, &id): &(&usize, &u64)| {
        let covers = |head: &Head| (head.state, head.writer) == (state, writer);
        heads
            .iter()
            .any(|head| covers(head) && head.transaction >= id)
    };
    let lost = confirmed.iter().filter(|commit| !is_there(commit));
    match lost.map(|(_, &id)| id).max() {
        Some(id) => Err(fallen_behind(id)),
        None => Ok(()),
    }
}
