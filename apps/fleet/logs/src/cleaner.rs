//! What is removed from a log of either kind, and when.
//!
//! It remembers nothing, and the log itself refuses to remove what is not processed. So two
//! cleaners at once do no harm.

use std::time::Duration;

use rainband::Failure;

use crate::{Log, Millis, Shard};

/// The first step into what is not yet old is this part of it.
const FIRST_STEP: Millis = 256;

/// What is processed goes once it is older than `age`, and sooner while the log has more `bytes`.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub age: Duration,
    pub bytes: u64,
}

/// Does one round, and returns the size of what is left. That is over the limit only if all that
/// is processed has gone.
pub fn clean(log: &dyn Log, limits: Limits, now: Millis) -> Result<u64, Failure> {
    let age = Millis::try_from(limits.age.as_millis()).unwrap_or(Millis::MAX);
    let mut before = now.saturating_sub(age);
    let mut shards = remove(log, log.shards()?, before, now)?;
    let mut step = None;
    while size(&shards) > limits.bytes {
        let spans = shards.iter().filter_map(|shard| {
            let span = shard.oldest?.max(before)..processed_time(shard, now);
            (!span.is_empty()).then_some((span.start, span.end))
        });
        let Some((start, end)) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
            break;
        };
        let step = step.get_or_insert((end - start) / FIRST_STEP + 1);
        let larger = size(&shards);
        before = start + *step;
        shards = remove(log, shards, before, now)?;
        // Nothing says how the bytes are spread over the time, so the steps grow while it is far.
        let freed = larger.saturating_sub(size(&shards));
        if size(&shards).saturating_sub(limits.bytes) > 2 * freed {
            *step *= 2;
        }
    }
    Ok(size(&shards))
}

fn size(shards: &[Shard]) -> u64 {
    shards.iter().map(|shard| shard.bytes).sum()
}

/// The topology has committed what the shard received before this.
fn processed_time(shard: &Shard, now: Millis) -> Millis {
    shard.unprocessed.unwrap_or(now)
}

/// Returns the shards as they are afterwards.
fn remove(
    log: &dyn Log,
    shards: Vec<Shard>,
    before: Millis,
    now: Millis,
) -> Result<Vec<Shard>, Failure> {
    let mut has_changed = false;
    for shard in &shards {
        let before = before.min(processed_time(shard, now));
        if shard.oldest.is_some_and(|oldest| oldest < before) {
            log.remove_before(&shard.name, before)?;
            has_changed = true;
        }
    }
    if has_changed {
        log.shards()
    } else {
        Ok(shards)
    }
}
