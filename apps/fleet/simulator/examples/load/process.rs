//! The service and the simulator, as processes that do not outlive the measurement.

use std::io::{BufRead, BufReader, Read};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use wait4::{ResUse, Wait4};

const TIME_TO_END: Duration = Duration::from_secs(120);

pub struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
    ended: Option<ResUse>,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
        let mut child = started.with_context(|| format!("cannot run {command:?}"))?;
        Ok(Self {
            output: BufReader::new(child.stdout.take().context("no output")?),
            child,
            ended: None,
        })
    }

    /// Returns when the service is ready.
    pub fn serve(fleet: &Path, data: &Path, addresses: &[String]) -> Result<Self> {
        let mut command = Command::new(fleet);
        command
            .args(["serve", "--console", "off", "--data"])
            .arg(data);
        let mut service = Self::start(command.args(addresses))?;
        let length = service.output.read_line(&mut String::new())?;
        ensure!(length > 0, "the service ended before it was ready");
        Ok(service)
    }

    pub fn ended(&mut self) -> Result<Option<ResUse>> {
        if self.ended.is_none() {
            self.ended = self.child.try_wait4()?;
        }
        Ok(self.ended)
    }

    pub fn end(&mut self, signal: Signal) -> Result<ResUse> {
        if self.ended()?.is_none() {
            kill_process(Pid::from_child(&self.child), signal)?;
        }
        let since = Instant::now();
        while since.elapsed() < TIME_TO_END {
            if let Some(used) = self.ended()? {
                return Ok(used);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        bail!("a process has not ended {TIME_TO_END:?} after {signal:?}")
    }

    /// All that it printed, once it has ended.
    pub fn output(&mut self) -> Result<String> {
        let mut text = String::new();
        self.output.read_to_string(&mut text)?;
        Ok(text)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end(Signal::KILL);
    }
}

/// The options that give the service and the simulator their addresses. The ports are below those
/// of outgoing connections, so no reconnecting device takes one while the service is down.
pub fn free_addresses() -> Result<Vec<String>> {
    let mut free = (fastrand::u16(20_000..30_000)..32_768)
        .map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
        .filter(|address| TcpListener::bind(address).is_ok() && UdpSocket::bind(address).is_ok());
    let option = |name| Ok(format!("--{name}={}", free.next().context("no free port")?));
    ["teltonika", "jt808", "osmand"]
        .into_iter()
        .map(option)
        .collect()
}
