//! What the leading node does whenever a record changes. It writes only over the record that it has
//! seen, so a node that wrongly thinks that it leads undoes nothing.

use super::Local;
use crate::keeper::{Change, Entry, Tree};
use crate::placement::{Host, Tenant, assign_seats};
use crate::records::{LEADER, Phase, Record, Release, Seat, Stage, json, topology_path};

impl Local {
    /// Returns whether it leads.
    pub(super) fn stand_for_leader(&self, tree: &Tree) -> bool {
        let claim = json(&(&self.name, self.instance));
        _ = self
            .keeper
            .hold(tree, LEADER, &claim, |entry| *entry.data == *claim);
        self.leads(tree)
    }

    pub(super) fn leads(&self, tree: &Tree) -> bool {
        tree.get(LEADER).is_some_and(|entry| tree.is_ours(entry))
    }

    pub(super) fn schedule(&self, tree: &Tree) {
        let before = Vec::from_iter(
            tree.topologies()
                .filter(|(_, record)| record.stage == Stage::Running),
        );
        let hosts = tree.nodes().into_iter();
        let hosts = Vec::from_iter(hosts.map(|(name, node)| Host {
            is_drained: tree.is_drained(&name),
            cores: node.cores,
            name,
        }));
        let mut tenants = Vec::from_iter(before.iter().map(|(name, record)| {
            Tenant {
                seats: record
                    .seats
                    .iter()
                    .map(|seat| Some(seat.as_ref()?.node.clone()))
                    .collect(),
                pinned: record.pinned.clone(),
                is_settled: record.fallback.is_none() && tree.phase(name, record) == Phase::Steady,
            }
        }));
        assign_seats(&hosts, &mut tenants);

        for ((name, old), tenant) in before.iter().zip(tenants) {
            let mut record = old.clone();
            reseat(name, &mut record, tenant.seats);
            review(name, &mut record, tree);
            let path = topology_path(name);
            if let (true, Some(Entry { version, .. }), Ok(bytes)) =
                (record != *old, tree.get(&path), record.encode())
            {
                // If it has not been done, the next look will show that.
                _ = self.keeper.write(&[Change::Set(&path, &bytes, *version)]);
            }
        }
    }
}

fn reseat(name: &str, record: &mut Record, nodes: Vec<Option<String>>) {
    for (worker, (seat, node)) in record.seats.iter_mut().zip(nodes).enumerate() {
        if seat.as_ref().map(|seat| &seat.node) != node.as_ref() {
            log::info!(
                "worker {worker} of `{name}` goes to {}",
                node.as_deref().unwrap_or("no node")
            );
            record.epoch += 1;
            *seat = node.map(|node| Seat {
                node,
                epoch: record.epoch,
            });
        }
    }
}

/// Ends an upgrade's trial, one way or the other; and notes the end of the input.
fn review(name: &str, record: &mut Record, tree: &Tree) {
    let phase = tree.phase(name, record);
    let hopeless = tree
        .trouble(name, record)
        .filter(|trouble| trouble.is_hopeless);
    if phase >= Phase::Steady {
        record.fallback = None;
    } else if let Some(trouble) = hopeless
        && let Some(old) = record.fallback.take()
    {
        log::warn!("`{name}` goes back to its old code: {}", trouble.cause);
        record.release = Release {
            number: record.release.number + 1,
            ..old
        };
        (record.setback, record.round) = (Some(trouble.cause), record.round + 1);
    }
    if phase == Phase::Finished {
        log::info!("`{name}` has finished");
        record.stage = Stage::Finished;
        record.seats.fill(None);
    }
}
