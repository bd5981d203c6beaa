//! Groups of an application's own processes: one of them leads, and they share out work.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rainband_core::key_hash;

use crate::keeper::{Ensemble, Keeper, SESSION, Tree};
use crate::model::MemberStatus;
use crate::records::{GROUPS, check_name, json};
use crate::{Credentials, Error};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Each write goes to ZooKeeper's disks, and then to all nodes and to the whole group.
const PUBLISH_EVERY: Duration = Duration::from_secs(5);
const MOST_FACTS: usize = 12;
const MOST_CHARACTERS: usize = 300;

/// A cluster's ZooKeeper, for an application.
///
/// ```no_run
/// # use rainband_cluster::Coordination;
/// # use std::time::Duration;
/// let cleaners = Coordination::connect("127.0.0.1:2181", None)?.join("cleaners", "host-1")?;
/// loop {
///     if let Some(term) = cleaners.lead() {
///         println!("cleaning, in term {term}");
///     }
///     cleaners.wait_for_change(Duration::from_secs(60));
/// }
/// # Ok::<(), rainband_cluster::Error>(())
/// ```
pub struct Coordination(Ensemble);

/// One process's place in a group. Dropping it leaves the group at once.
///
/// What it says may be outdated when it returns, as a process can be paused at any time. So a job
/// must be safe to do twice, or its store must refuse a term that is lower than one it has seen.
pub struct Membership {
    member: Arc<Member>,
    /// The revision that `wait_for_change` has last reported.
    seen: AtomicU64,
    thread: Option<JoinHandle<()>>,
}

struct Member {
    keeper: Keeper,
    folder: String,
    name: String,
    /// The latest, which may not be published yet.
    status: Mutex<Option<MemberStatus>>,
    has_left: AtomicBool,
}

impl Coordination {
    /// `zookeeper` is as for a node. The connection is made by [`join`](Self::join).
    pub fn connect(zookeeper: &str, credentials: Option<&Credentials>) -> Result<Self, Error> {
        Ensemble::new(zookeeper, credentials).map(Self)
    }

    /// Joins a group, and joins again by itself after an outage. If a process of this name has
    /// crashed, it waits the few seconds until that is noticed.
    pub fn join(&self, group: &str, member: &str) -> Result<Membership, Error> {
        check_name("group", group).and(check_name("member", member))?;
        let folder = format!("{GROUPS}/{group}");
        let keeper = Keeper::watch(&self.0, &folder, &[&folder])?;
        keeper.current_tree()?;
        let member = Arc::new(Member {
            keeper,
            folder,
            name: member.into(),
            status: Mutex::default(),
            has_left: AtomicBool::new(false),
        });
        let own = member.clone();
        let membership = Membership {
            member,
            seen: AtomicU64::new(0),
            thread: Some(thread::spawn(move || own.stay())),
        };

        let member = &membership.member;
        let joined = member.keeper.wait_for(3 * SESSION, |tree| {
            member.since(tree).map(|_| tree.revision)
        });
        let taken = || {
            Error::Conflict(format!(
                "the group `{group}` has a member named `{}` already",
                member.name
            ))
        };
        membership.seen.store(joined.ok_or_else(taken)?, SeqCst);
        Ok(membership)
    }
}

impl Member {
    fn path(&self) -> String {
        format!("{}/{}", self.folder, self.name)
    }

    /// When it joined, if it is sure to be a member.
    fn since(&self, tree: &Tree) -> Option<i64> {
        tree.get(&self.path())
            .filter(|entry| tree.is_ours(entry))
            .map(|entry| entry.created)
    }

    fn stay(&self) {
        let (mut tree, mut published) = (self.keeper.tree(), Published::default());
        while !self.has_left.load(SeqCst) {
            if let Some(status) = &*self.status.lock() {
                published.follow(status, Instant::now());
            }
            _ = (self.keeper).hold(&tree, &self.path(), &published.data, |_| false);
            tree = self.keeper.tree_after(tree.revision, LOOK_EVERY);
        }
        self.keeper.release();
    }
}

/// What a member's lease is to hold.
#[derive(Default)]
struct Published {
    data: Vec<u8>,
    is_healthy: bool,
    time: Option<Instant>,
}

impl Published {
    fn follow(&mut self, status: &MemberStatus, now: Instant) {
        let is_healthy = status.trouble.is_none();
        let pause = match is_healthy == self.is_healthy {
            true => PUBLISH_EVERY,
            false => LOOK_EVERY,
        };
        if self.time.is_none_or(|time| now - time >= pause) {
            let data = json(status);
            if data != self.data {
                (self.data, self.is_healthy, self.time) = (data, is_healthy, Some(now));
            }
        }
    }
}

impl Membership {
    /// Has the nodes' consoles show this beside its name. It does not block, and can be called at
    /// any rate: a change of health is written within a second, and any other within about five.
    /// Only the first 12 facts are kept, and 300 characters of each text.
    pub fn publish(&self, mut status: MemberStatus) {
        status.facts.truncate(MOST_FACTS);
        let facts = status.facts.iter_mut();
        let texts = facts.flat_map(|(title, value)| [title, value]);
        for text in texts.chain(&mut status.trouble) {
            *text = text.chars().take(MOST_CHARACTERS).collect();
        }
        *self.member.status.lock() = Some(status);
    }

    /// The live members, by name, as they were last seen.
    pub fn members(&self) -> Vec<String> {
        let tree = self.member.keeper.tree();
        tree.children(&self.member.folder)
            .map(|(name, _)| name.into())
            .collect()
    }

    /// Its term, if it is the one that leads: the longest-serving member. Each later leader has a
    /// higher term. A member that is cut off from ZooKeeper stands down before another takes over.
    pub fn lead(&self) -> Option<u64> {
        let tree = self.member.keeper.tree();
        let first = tree
            .children(&self.member.folder)
            .map(|(_, entry)| entry.created)
            .min();
        self.member
            .since(&tree)
            .filter(|&since| Some(since) == first)
            .map(i64::cast_unsigned)
    }

    /// Whether a work item is this member's. When a member comes or goes, only its share moves.
    pub fn owns(&self, item: &str) -> bool {
        let tree = self.member.keeper.tree();
        let names = tree.children(&self.member.folder).map(|(name, _)| name);
        let owner = names.max_by_key(|name| key_hash(&format!("{name}/{item}")));
        self.member.since(&tree).is_some() && owner == Some(&self.member.name)
    }

    /// Waits until any of these answers may have changed since the last wait, and returns whether so.
    pub fn wait_for_change(&self, timeout: Duration) -> bool {
        let seen = self.seen.load(SeqCst);
        let latest = self.member.keeper.tree_after(seen, timeout).revision;
        self.seen.fetch_max(latest, SeqCst);
        latest > seen
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.member.has_left.store(true, SeqCst);
        self.member.keeper.nudge();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_published_seldom_and_a_change_of_health_soon() {
        let (mut published, start) = (Published::default(), Instant::now());
        let mut is_taken = |second, count: u32, trouble: Option<&str>| {
            let status = MemberStatus {
                trouble: trouble.map(String::from),
                facts: vec![("connections".into(), count.to_string())],
            };
            published.follow(&status, start + Duration::from_secs(second));
            published.data == json(&status)
        };
        assert!(is_taken(0, 1, None));
        assert!(!is_taken(4, 2, None));
        assert!(is_taken(5, 2, None));
        assert!(is_taken(6, 2, Some("its disk is full")));
        assert!(!is_taken(7, 3, Some("its disk is full")));
    }
}
