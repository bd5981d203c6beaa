//! A gateway's place in ZooKeeper, from which the cluster's console shows it. Nothing depends on it.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use rainband::cluster::model::MemberStatus;
use rainband::cluster::{Coordination, Credentials};

use super::Vitals;
use crate::home::Home;

const GROUP: &str = "gateways";
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Keeps it there until it is dropped.
pub struct Presence(Option<(Sender<()>, JoinHandle<()>)>);

impl Presence {
    /// It joins in the background, as soon as ZooKeeper answers, if the home has one.
    pub fn start(home: &Home, name: String, vitals: &Arc<Vitals>) -> Result<Self> {
        let Some(zookeeper) = &home.zookeeper else {
            return Ok(Self(None));
        };
        let credentials = home.credentials.as_deref().map(Credentials::at);
        let coordination = Coordination::connect(zookeeper, credentials.as_ref())?;
        let ((stop, stopped), vitals) = (mpsc::channel(), vitals.clone());
        let run = move || {
            let goes_on = || stopped.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout);
            let mut said = None;
            let membership = loop {
                match coordination.join(GROUP, &name) {
                    Ok(membership) => break membership,
                    Err(error) if said.as_ref() == Some(&error) => {}
                    Err(error) => {
                        log::warn!("the console cannot show this gateway yet: {error}");
                        said = Some(error);
                    }
                }
                if !goes_on() {
                    return;
                }
            };
            membership.publish(status(&vitals));
            while goes_on() {
                membership.publish(status(&vitals));
            }
        };
        let thread = std::thread::Builder::new().name("presence".into());
        Ok(Self(Some((stop, thread.spawn(run)?))))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn status(vitals: &Vitals) -> MemberStatus {
    MemberStatus {
        trouble: vitals.trouble().map(|it| format!("{it:#}")),
        facts: vec![
            ("connections".into(), vitals.connections().to_string()),
            ("messages".into(), vitals.messages().to_string()),
        ],
    }
}
