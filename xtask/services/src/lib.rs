//! The real servers that tests and benchmarks use. A [`Service`] is shared, on loopback, with its
//! data under the temporary directory. What a cluster needs belongs to the test that starts it.

mod certificates;
mod cpu;
pub mod kafka;
pub mod kubernetes;
mod machine;
pub mod mongodb;
pub mod network;
pub mod postgres;
mod process;
pub mod redis;
mod scratch;
pub mod seaweedfs;
pub mod storm;
pub mod zookeeper;

use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;

use anyhow::{Context, Result};
pub use certificates::Certificates;
pub use cpu::cpu_seconds;
pub use process::Process;
pub use scratch::Scratch;
use xshell::Shell;

pub const ALL: &[Service] = &[
    kafka::SERVICE,
    mongodb::SERVICE,
    mongodb::SHARDED,
    postgres::SERVICE,
    redis::SERVICE,
];

pub struct Service {
    pub name: &'static str,
    port: u16,
    /// Each runs in the service's directory. `start` installs and sets up what is missing, and
    /// returns when the server answers.
    start: fn(&Shell) -> Result<()>,
    kill: fn(&Shell) -> Result<()>,
}

impl Service {
    pub fn is_up(&self) -> bool {
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok()
    }

    /// Does nothing if it is up.
    pub fn start(&self) -> Result<()> {
        if self.is_up() {
            return Ok(());
        }
        (self.start)(&self.shell()?).with_context(|| format!("cannot start {}", self.name))
    }

    /// Ends it as a crash would. Its data stays.
    pub fn kill(&self) -> Result<()> {
        (self.kill)(&self.shell()?).with_context(|| format!("cannot stop {}", self.name))
    }

    /// Ends it if it is up, and removes its data.
    pub fn remove(&self) -> Result<()> {
        if self.is_up() {
            self.kill()?;
        }
        Ok(Shell::new()?.remove_path(self.directory())?)
    }

    /// For a test, which must fail and not skip if its server is missing.
    #[track_caller]
    pub fn require(&self) {
        assert!(
            self.is_up(),
            "{} is not running: run `cargo xtask services`",
            self.name
        );
    }

    fn directory(&self) -> PathBuf {
        root().join(self.name)
    }

    fn shell(&self) -> Result<Shell> {
        let shell = Shell::new()?;
        shell.change_dir(shell.create_dir(self.directory())?);
        Ok(shell)
    }
}

/// Not in the repository, which a server's own user may be unable to reach.
fn root() -> PathBuf {
    std::env::temp_dir().join("rainband-services")
}
