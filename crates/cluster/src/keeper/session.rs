//! Keeps a session with ZooKeeper, and the copy of the subtree current.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use zookeeper_client::{self as zk, AddWatchMode, Client, CreateMode, EventType, SessionState};

use super::{Entry, SESSION, Shared};
use crate::Error;

const BETWEEN_TRIES: Duration = Duration::from_millis(200);

pub(super) async fn keep(shared: Arc<Shared>) {
    loop {
        let mut connector = Client::connector().with_session_timeout(SESSION);
        if let Some(login) = &shared.login {
            connector = connector.with_auth("digest", login.as_bytes());
        }
        let error = match connector.connect(&shared.ensemble.hosts).await {
            Ok(client) => serve(&shared, client).await,
            Err(error) => error,
        };
        *shared.client.lock() = None;
        let trouble = Some(Error::from(error));
        if shared.change(|tree| std::mem::replace(&mut tree.trouble, trouble.clone())) != trouble {
            trouble.inspect(|trouble| {
                log::warn!("{trouble}; trying again at {}", shared.ensemble.hosts)
            });
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
    }
}

/// Returns why the session has ended.
async fn serve(shared: &Shared, client: Client) -> zk::Error {
    *shared.client.lock() = Some(client.clone());
    loop {
        let Err(error) = follow(shared, &client).await;
        shared.change(|tree| tree.session = None);
        if error != zk::Error::ConnectionLoss || client.state().is_terminated() {
            return error;
        }
    }
}

/// Changes are missed while there is no connection, so each starts with a new copy.
async fn follow(shared: &Shared, client: &Client) -> Result<std::convert::Infallible, zk::Error> {
    let lasting = CreateMode::Persistent.with_acls(shared.acls());
    for folder in shared.folders.iter().map(|folder| shared.full(folder)) {
        if client.check_stat(&folder).await?.is_none() {
            client.mkdir(&folder, &lasting).await?;
        }
    }
    let top = shared.full(&shared.subtree);
    let mut watcher = client
        .watch(&top, AddWatchMode::PersistentRecursive)
        .await?;
    client.sync(&top).await?;
    let entries = Arc::new(copy(shared, client).await?);
    shared.change(|tree| {
        (tree.entries, tree.session, tree.trouble) = (entries, Some(client.session_id().0), None)
    });
    loop {
        let event = watcher.changed().await;
        if event.event_type == EventType::Session {
            match event.session_state {
                SessionState::SyncConnected => continue,
                state if state.is_terminated() => return Err(zk::Error::SessionExpired),
                _ => return Err(zk::Error::ConnectionLoss),
            }
        }
        let entry = Entry::of(client.get_data(&event.path).await)?;
        let path = &event.path[shared.full("").len()..];
        shared.change(|tree| match entry {
            Some(entry) => Arc::make_mut(&mut tree.entries).insert(path.into(), entry),
            None => Arc::make_mut(&mut tree.entries).remove(path),
        });
    }
}

async fn copy(shared: &Shared, client: &Client) -> Result<BTreeMap<String, Entry>, zk::Error> {
    let (mut entries, mut level) = (BTreeMap::new(), vec![shared.subtree.clone()]);
    while !level.is_empty() {
        // A request leaves when it is made, so a level takes one round trip.
        let paths = Vec::from_iter(level.iter().map(|path| shared.full(path)));
        let asked = Vec::from_iter(
            paths
                .iter()
                .map(|path| (client.get_data(path), client.list_children(path))),
        );
        for (path, (data, children)) in std::mem::take(&mut level).into_iter().zip(asked) {
            match (Entry::of(data.await)?, children.await) {
                (None, _) | (_, Err(zk::Error::NoNode)) => {}
                (Some(entry), children) => {
                    level.extend(children?.iter().map(|child| format!("{path}/{child}")));
                    entries.insert(path, entry);
                }
            }
        }
    }
    Ok(entries)
}
