//! What the leading node does whenever a record changes. It writes only over the record that it has
//! seen, so a node that wrongly thinks that it leads undoes nothing.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use super::Local;
use crate::keeper::{Change, Entry, Tree};
use crate::placement::{Host, Tenant, assign_seats};
use crate::records::{LEADER, Phase, Record, Release, Seat, Stage, json, topology_path};

const SHUNNED_FOR: Duration = Duration::from_secs(600);

impl Local {
    /// Returns whether it leads.
    pub(super) fn stand_for_leader(&self, tree: &Tree) -> bool {
        let claim = json(&(&self.name, self.instance));
        _ = self
            .keeper
            .hold(tree, LEADER, &claim, |entry| *entry.data == *claim);
        self.leads(tree)
    }

    pub(crate) fn leads(&self, tree: &Tree) -> bool {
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
        let shunned = Vec::from_iter(before.iter().map(|(name, record)| shun(name, record, tree)));
        let mut tenants = Vec::from_iter(before.iter().zip(&shunned).map(
            |((name, record), shunned)| {
                Tenant {
                    shunned: shunned.keys().cloned().collect(),
                    seats: record
                        .seats
                        .iter()
                        .map(|seat| Some(seat.as_ref()?.node.clone()))
                        .collect(),
                    pinned: record.pinned.clone(),
                    may_move: may_move(name, record, tree),
                }
            },
        ));
        assign_seats(&hosts, &mut tenants);

        for (((name, old), tenant), shunned) in before.iter().zip(tenants).zip(shunned) {
            let mut record = Record {
                shunned,
                is_emptied: false,
                ..old.clone()
            };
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

/// Without transactions, a worker that moves loses its state and what its spouts hold.
fn may_move(name: &str, record: &Record, tree: &Tree) -> bool {
    match record.release.profile.is_transactional {
        true => record.fallback.is_none() && tree.phase(name, record) == Phase::Steady,
        false => record.is_emptied,
    }
}

/// A node may reach ZooKeeper, and not the nodes of a topology's other workers.
fn shun(name: &str, record: &Record, tree: &Tree) -> BTreeMap<String, u64> {
    let (now, mut shunned) = (
        UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
        record.shunned.clone(),
    );
    shunned.retain(|_, until| *until > now);
    let seats = || record.seats.iter().flatten();
    let cut_off = seats()
        .filter_map(|seat| tree.presence(name, Some(seat)))
        .flat_map(|it| it.cut_off);
    for seat in cut_off.filter_map(|epoch| seats().find(|seat| seat.epoch == epoch)) {
        shunned
            .entry(seat.node.clone())
            .or_insert(now + SHUNNED_FOR.as_secs());
    }
    shunned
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
