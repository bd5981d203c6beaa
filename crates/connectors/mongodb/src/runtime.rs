//! The threads that the driver needs, and how the engine's threads wait for it.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use mongodb::error::Result;
use tokio::runtime::{Builder, Runtime};

/// The driver has no timeout of its own. A server aborts a transaction sooner than this.
pub(crate) const PATIENCE: Duration = Duration::from_secs(100);

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(2).thread_name("rainband-mongodb");
    builder.enable_all().build().expect("threads for MongoDB")
});

pub(crate) async fn within<R>(
    limit: Duration,
    work: impl IntoFuture<Output = Result<R>>,
) -> Result<R> {
    let silent = |_| io::Error::new(io::ErrorKind::TimedOut, "the server does not answer");
    tokio::time::timeout(limit, work).await.map_err(silent)?
}

/// Unlike Tokio's `block_on`, this also works when the topology is started from async code.
pub(crate) fn wait<R>(work: impl IntoFuture<Output = Result<R>>) -> Result<R> {
    wait_at_most(PATIENCE, work)
}

pub(crate) fn wait_at_most<R>(
    limit: Duration,
    work: impl IntoFuture<Output = Result<R>>,
) -> Result<R> {
    let _inside = RUNTIME.enter();
    pollster::block_on(tokio::task::unconstrained(within(limit, work)))
}
