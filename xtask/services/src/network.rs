//! Several hosts on one machine: network namespaces on a bridge, whose links can be cut.

use std::ffi::OsStr;
use std::fs::File;
use std::net::Ipv4Addr;
use std::process::Command;

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::Process;
use crate::machine::{has_program, install, is_root};

/// No interface has this address, so frames that are sent to it vanish.
const NOBODY: &str = "02:00:00:00:00:00";

/// An end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The namespace of the test itself, at the bridge's address.
    Outside,
    Host(usize),
}

/// The range `10.213.NUMBER.0/24`, which leads nowhere else. Dropping it removes it.
pub struct Network {
    number: u8,
    hosts: usize,
    cuts: Vec<(Place, Place)>,
    _turn: File,
}

impl Network {
    /// Waits while another has this number, and removes what a crash of one has left. Needs root.
    pub fn create(number: u8, hosts: usize) -> Result<Self> {
        let shell = Shell::new()?;
        ensure!(is_root(&shell)?, "only root can make network namespaces");
        if !has_program(&shell, "ip") {
            install(&shell, "iproute2")?;
        }
        let locks = shell.create_dir(crate::root())?;
        let turn = File::create(locks.join(format!("network-{number}.lock")))?;
        turn.lock()?;
        let network = Self {
            number,
            hosts,
            cuts: Vec::new(),
            _turn: turn,
        };
        network.remove();
        network.build()?;
        Ok(network)
    }

    pub fn address(&self, place: Place) -> Ipv4Addr {
        let last = match place {
            Place::Outside => 1,
            Place::Host(host) => 10 + host as u8,
        };
        Ipv4Addr::new(10, 213, self.number, last)
    }

    /// As [`Process::command`], on a host.
    pub fn command(&self, host: usize, program: impl AsRef<OsStr>) -> Command {
        let mut command = Process::command("ip");
        command.args(["netns", "exec", &self.name(Place::Host(host))]);
        command.arg(program);
        command
    }

    /// Drops what `from` sends to `to`. Neither is told, as they would be of a missing route.
    pub fn cut(&mut self, from: Place, to: Place) -> Result<()> {
        let (to_address, device) = (self.address(to), self.device(from));
        let change = format!("neigh replace {to_address} dev {device} lladdr {NOBODY} nud perm");
        self.ip_at(from, &change)?;
        if !self.cuts.contains(&(from, to)) {
            self.cuts.push((from, to));
        }
        Ok(())
    }

    /// Undoes every cut.
    pub fn mend(&mut self) -> Result<()> {
        while let Some((from, to)) = self.cuts.pop() {
            let (to, device) = (self.address(to), self.device(from));
            self.ip_at(from, &format!("neigh del {to} dev {device}"))?;
        }
        Ok(())
    }

    fn build(&self) -> Result<()> {
        let bridge = self.name(Place::Outside);
        // Left to itself, a bridge changes its address as ports are added.
        let hardware = format!("02:00:00:00:01:{:02x}", self.number);
        ip(&format!("link add {bridge} address {hardware} type bridge"))?;
        self.bring_up(Place::Outside)?;
        for host in (0..self.hosts).map(Place::Host) {
            let name = self.name(host);
            ip(&format!("netns add {name}"))?;
            ip(&format!("link add {name} type veth peer eth0 netns {name}"))?;
            ip(&format!("link set {name} master {bridge} up"))?;
            self.ip_at(host, "link set lo up")?;
            self.bring_up(host)?;
        }
        Ok(())
    }

    fn bring_up(&self, place: Place) -> Result<()> {
        let (address, device) = (self.address(place), self.device(place));
        self.ip_at(place, &format!("address add {address}/24 dev {device}"))?;
        self.ip_at(place, &format!("link set {device} up"))
    }

    /// Any of it may be missing.
    fn remove(&self) {
        for name in (0..self.hosts).map(|host| self.name(Place::Host(host))) {
            _ = ip(&format!("link del {name}"));
            _ = ip(&format!("netns del {name}"));
        }
        _ = ip(&format!("link del {}", self.name(Place::Outside)));
    }

    /// Of the bridge; or of a host's namespace and its port on the bridge.
    fn name(&self, place: Place) -> String {
        match place {
            Place::Outside => format!("rainband{}", self.number),
            Place::Host(host) => format!("rainband{}h{host}", self.number),
        }
    }

    fn device(&self, place: Place) -> String {
        match place {
            Place::Outside => self.name(place),
            Place::Host(_) => "eth0".into(),
        }
    }

    fn ip_at(&self, place: Place, words: &str) -> Result<()> {
        match place {
            Place::Outside => ip(words),
            Place::Host(_) => ip(&format!("-netns {} {words}", self.name(place))),
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        self.remove();
    }
}

fn ip(words: &str) -> Result<()> {
    let output = Command::new("ip").args(words.split(' ')).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "ip {words}: {}", complaint.trim());
    Ok(())
}
