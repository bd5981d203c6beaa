//! The topology, as a cluster's worker builds it for each round.

use std::cell::RefCell;
use std::ffi::OsString;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::Args;
use rainband::Topology;

use crate::commands::passwords;
use crate::home::Home;
use crate::master::{Id, Master};
use crate::pipeline::{self, Feed};
use crate::records;
use crate::service::{Lease, Right};

/// What the workers are started with.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Settings {
    #[command(flatten)]
    home: Home,
    /// The id of a company that had a database of its own at `submit` or `upgrade`
    #[arg(long, value_name = "ID")]
    private: Vec<Id>,
}

impl Settings {
    /// The cluster stores these, so they have no passwords.
    pub fn urls(home: &Home) -> Result<Vec<OsString>> {
        let word = |(option, url): (&str, &Option<String>)| {
            let url = (url.as_ref()).with_context(|| format!("a cluster needs `{option}`"))?;
            let bare = passwords::leave_out(url).with_context(|| {
                format!("the cluster stores `{option}`, so it can have a password only after its user, percent-encoded")
            })?;
            Ok(format!("{option}={bare}").into())
        };
        let urls = [("--database", &home.database), ("--raw-log", &home.raw_log)];
        urls.into_iter().map(word).collect()
    }

    /// With the private companies, as a worker that starts later has to build the same topology.
    /// It returns those too.
    pub fn words(home: &Home) -> Result<(Vec<OsString>, Vec<Id>)> {
        let mut words = Self::urls(home)?;
        let private = Master::open(home)?.read().private_companies();
        words.extend(private.iter().map(|id| format!("--private={id}").into()));
        Ok((words, private))
    }
}

/// What outlasts a round.
#[derive(Default)]
pub struct Worker(RefCell<Option<(Arc<Master>, Lease)>>);

fn connect(home: &Home) -> Result<(Arc<Master>, Lease)> {
    let lease = Lease::apply(home, Right::Worker)
        .context("a node cannot use the database; it takes the password from its own environment")?
        .context("a cluster needs `--database`")?;
    ensure!(
        lease.is_held(),
        "`fleet serve` is running on this database; stop it first"
    );
    records::open(home)?;
    Ok((Master::open(home)?, lease))
}

impl Worker {
    pub fn build(&self, topology: &Topology, settings: &Settings) -> Result<()> {
        let home = passwords::add_to(settings.home.clone())?;
        let kept = &mut *self.0.borrow_mut();
        let (master, _) = match kept {
            Some(kept) => kept,
            None => kept.insert(connect(&home)?),
        };
        // It may get vehicles that have heard of a change while they were in another worker.
        master.refresh()?;
        let (feed, cores) = (Feed::shared(&home)?, topology.thread_count());
        pipeline::build(topology, &home, &feed, master, &settings.private, cores)
    }
}
