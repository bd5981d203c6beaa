//! A connection whose calls block, though not for ever.
//!
//! The kernel of a frozen server still acknowledges packets, so only the lack of an answer shows
//! it. But a statement may take any time. So a server is given up on if it ignores a new log-in too.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use rainband_core::Failure;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::{Client, Config, Error};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::trouble;

/// How long a connection that is dropped has to tell the server so.
const FAREWELL: Duration = Duration::from_millis(100);

pub(super) struct Link {
    /// It is dropped before the socket, which then closes.
    pub client: Client,
    socket: Socket,
    server: Server,
}

struct Socket {
    task: Task,
    runtime: Runtime,
}

type Task = JoinHandle<Result<(), Error>>;

struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Link {
    pub(super) fn open(config: Config, tls: MakeRustlsConnect) -> Result<Self, Failure> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let (runtime, server) = (runtime.map_err(Failure::retry)?, Server { config, tls });
        let (client, task) = runtime.block_on(server.log_in())?.map_err(trouble)?;
        Ok(Self {
            client,
            socket: Socket { task, runtime },
            server,
        })
    }

    /// Runs a call of the client.
    pub(super) fn wait<R>(
        &self,
        call: impl Future<Output = Result<R, Error>>,
        explain: fn(Error) -> Failure,
    ) -> Result<R, Failure> {
        let (call, silence) = (pin!(call), pin!(self.server.fall_silent()));
        match self.socket.runtime.block_on(select(call, silence)) {
            Either::Left((answer, _)) => answer.map_err(explain),
            Either::Right((silence, _)) => Err(silence),
        }
    }
}

impl Server {
    fn patience(&self) -> Duration {
        *(self.config.get_connect_timeout()).expect("the address has a default")
    }

    /// Fails if there is no answer. The driver's own time-out covers only TCP, for each host.
    async fn log_in(&self) -> Result<Result<(Client, Task), Error>, Failure> {
        let hosts = self
            .config
            .get_hosts()
            .len()
            .max(self.config.get_hostaddrs().len());
        let limit = self.patience().saturating_mul(hosts as u32 + 1);
        match timeout(limit, self.config.connect(self.tls.clone())).await {
            Ok(answer) => Ok(answer.map(|(client, socket)| (client, tokio::spawn(socket)))),
            Err(_) => Err(Failure::retry(format_args!(
                "it has not answered in {limit:?}"
            ))),
        }
    }

    async fn fall_silent(&self) -> Failure {
        loop {
            sleep(self.patience()).await;
            if let Err(silence) = Box::pin(self.log_in()).await {
                return silence;
            }
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let task = &mut self.task;
        _ = (self.runtime).block_on(async { timeout(FAREWELL, task).await });
    }
}
