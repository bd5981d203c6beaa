//! The API by which applications elect one runner, and share out work.

use std::net::Ipv4Addr;
use std::time::Duration;

use rainband::cluster::{Coordination, Credentials, Membership};
use rainband_services::zookeeper::ZooKeeper;

use crate::bed::ZOOKEEPER_PORT;
use crate::wait::wait_for;

#[test]
#[ignore = "starts servers"]
fn cluster_elects_one_runner_and_shares_work_among_live_members() {
    let directory = tempfile::tempdir().unwrap();
    let credentials = Credentials::create(&directory.path().join("credentials"), &[]).unwrap();
    let mut zookeeper =
        ZooKeeper::start(directory.path(), Ipv4Addr::LOCALHOST, ZOOKEEPER_PORT).unwrap();
    let hosts = zookeeper.hosts();
    let connections = ["a", "b", "c"].map(|name| {
        (
            name,
            Coordination::connect(&hosts, Some(&credentials)).unwrap(),
        )
    });
    let mut members = Vec::from_iter(
        connections
            .iter()
            .map(|(name, it)| it.join("job", name).unwrap()),
    );

    let (runner, first_fence) = settle(&members);
    let shares = Vec::from_iter(members.iter().map(share));
    assert!(shares.iter().all(|share| !share.is_empty()));

    let leaver = members.remove(runner);
    let is_heard = std::thread::scope(|scope| {
        let listener = scope.spawn(|| {
            while members[0].members().len() == 3
                && members[0].wait_for_change(Duration::from_secs(60))
            {}
            members[0].members().len() == 2
        });
        drop(leaver);
        listener.join().unwrap()
    });
    assert!(is_heard, "a member hears that another has left");
    let (_, second_fence) = settle(&members);
    assert!(second_fence > first_fence);
    let kept = shares
        .iter()
        .enumerate()
        .filter(|(member, _)| *member != runner);
    for (member, (_, before)) in members.iter().zip(kept) {
        let now = share(member);
        assert!(
            before.iter().all(|item| now.contains(item)),
            "only the leaver's items move"
        );
    }

    // Without a quorum, no member can know that it is still the runner.
    (0..2).for_each(|server| zookeeper.kill(server));
    wait_for("the runner to stand down", || {
        (members.iter().all(|member| member.lead().is_none())).ok_or_else(|| "it leads".into())
    });
    zookeeper.revive().unwrap();
    assert!(settle(&members).1 >= second_fence);
}

fn share(member: &Membership) -> Vec<usize> {
    (0..100)
        .filter(|item| member.owns(&format!("item {item}")))
        .collect()
}

/// Waits until all know of all, one leads, and each item has one owner. Returns the runner, with its
/// fencing number.
#[track_caller]
fn settle(members: &[Membership]) -> (usize, u64) {
    wait_for("the members to agree", || {
        let lists = Vec::from_iter(members.iter().map(Membership::members));
        (lists.iter().all(|list| list.len() == members.len()))
            .ok_or_else(|| format!("{lists:?}"))?;
        let mut items = Vec::from_iter(members.iter().flat_map(share));
        items.sort();
        items
            .iter()
            .copied()
            .eq(0..100)
            .ok_or_else(|| format!("they own {items:?}"))?;
        let leads = members
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.lead()?)));
        match Vec::from_iter(leads)[..] {
            [runner] => Ok(runner),
            ref runners => Err(format!("the runners are {runners:?}")),
        }
    })
}
