//! A ZooKeeper ensemble of three servers, from Debian's jars.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::Process;
use crate::machine::{install, need};
use crate::process::wait_until;

pub const SERVERS: usize = 3;

const JARS: [&str; 2] = [
    "/usr/share/java/zookeeper.jar",
    "/usr/share/java/slf4j-simple.jar",
];
const JAVA_OPTIONS: &str = "-Xmx256m -XX:+UseSerialGC -XX:-UsePerfData -XX:TieredStopAtLevel=1";

/// Dropping it ends its servers. Its data stays.
pub struct ZooKeeper {
    directory: PathBuf,
    host: Ipv4Addr,
    first_port: u16,
    servers: [Option<Process>; SERVERS],
}

impl ZooKeeper {
    /// Installs what is missing, and returns when it serves. It takes 9 ports from `first_port`.
    pub fn start(directory: &Path, host: Ipv4Addr, first_port: u16) -> Result<Self> {
        let shell = Shell::new()?;
        need(&shell, "java", "Java 25")?;
        if !JARS.iter().all(|jar| shell.path_exists(jar)) {
            install(&shell, "libzookeeper-java")?;
        }
        let mut ensemble = Self {
            directory: shell.create_dir(directory)?,
            host,
            first_port,
            servers: Default::default(),
        };
        for server in 0..SERVERS {
            let home = ensemble.home(server);
            shell.write_file(home.join("data/myid"), (server + 1).to_string())?;
            shell.write_file(home.join("zoo.cfg"), ensemble.configuration(server))?;
        }
        ensemble.revive()?;
        Ok(ensemble)
    }

    /// On 127.0.0.1, at ports that are free, and below those of outgoing connections.
    pub fn on_free_ports(directory: &Path) -> Result<Self> {
        let host = Ipv4Addr::LOCALHOST;
        let is_free = |port| TcpListener::bind((host, port)).is_ok();
        let mut firsts = (10_000 + (std::process::id() % 500) as u16 * 9..20_000).step_by(9);
        let first = firsts.find(|&first| (first..first + 9).all(is_free));
        Self::start(directory, host, first.context("no ports are free")?)
    }

    /// `HOST:PORT,HOST:PORT,HOST:PORT`
    pub fn hosts(&self) -> String {
        Vec::from_iter((0..SERVERS).map(|server| self.address(server).to_string())).join(",")
    }

    /// Where a server takes clients.
    pub fn address(&self, server: usize) -> SocketAddr {
        (self.host, self.first_port + server as u16).into()
    }

    /// Ends a server as a crash would.
    pub fn kill(&mut self, server: usize) {
        self.servers[server] = None;
    }

    /// Starts the servers that do not run, and waits until all of them serve.
    pub fn revive(&mut self) -> Result<()> {
        for server in 0..SERVERS {
            if self.servers[server].is_none() {
                self.servers[server] = Some(self.launch(server)?);
            }
        }
        wait_until(&self.directory.clone(), || {
            let has_ended = self.servers.iter_mut().flatten().any(Process::has_ended);
            ensure!(!has_ended, "a server of ZooKeeper has ended");
            Ok((0..SERVERS).all(|server| self.statistic(server, "Mode").is_some()))
        })
    }

    /// Waits until a server leads.
    pub fn leader(&self) -> Result<usize> {
        let leads = |&server: &usize| {
            self.statistic(server, "Mode")
                .is_some_and(|m| m == "leader")
        };
        let mut leader = None;
        wait_until(&self.directory, || {
            leader = (0..SERVERS).find(leads);
            Ok(leader.is_some())
        })?;
        leader.context("no server of ZooKeeper leads")
    }

    /// The writes since its leader was elected. To open or close a session is one too.
    pub fn writes(&self) -> Result<u64> {
        let zxid = (self.statistic(self.leader()?, "Zxid")).context("ZooKeeper gives no zxid")?;
        Ok(u64::from_str_radix(zxid.trim_start_matches("0x"), 16)? & u64::from(u32::MAX))
    }

    /// Runs one command of ZooKeeper's own client, which has no credentials, such as `ls /`.
    /// Returns all that it prints, whether it succeeds or not.
    pub fn client(&self, command: &[&str]) -> Result<String> {
        let mut client = java("org.apache.zookeeper.ZooKeeperMain");
        let output = (client.args(["-server", &self.hosts()]).args(command)).output()?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    fn home(&self, server: usize) -> PathBuf {
        self.directory.join(server.to_string())
    }

    fn configuration(&self, server: usize) -> String {
        let (host, port) = (self.host, self.address(server).port());
        let mut text = format!(
            "tickTime=500\ninitLimit=20\nsyncLimit=10\ndataDir=./data\nmaxClientCnxns=0\n\
             clientPort={port}\nclientPortAddress={host}\n\
             admin.enableServer=false\n4lw.commands.whitelist=srvr\n"
        );
        for peer in 0..SERVERS {
            let quorum = self.address(peer).port() + SERVERS as u16;
            let election = quorum + SERVERS as u16;
            text += &format!("server.{}={host}:{quorum}:{election}\n", peer + 1);
        }
        text
    }

    fn launch(&self, server: usize) -> Result<Process> {
        let home = self.home(server);
        let mut command = java("org.apache.zookeeper.server.quorum.QuorumPeerMain");
        command.arg("./zoo.cfg").current_dir(&home);
        Process::start(command, &home.join("log"))
    }

    /// None unless the server serves.
    fn statistic(&self, server: usize, name: &str) -> Option<String> {
        let patience = Duration::from_secs(5);
        let mut stream = TcpStream::connect_timeout(&self.address(server), patience).ok()?;
        stream.set_read_timeout(Some(patience)).ok()?;
        stream.write_all(b"srvr").ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).ok()?;
        (answer.lines())
            .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(": ")?.to_owned()))
    }
}

fn java(class: &str) -> std::process::Command {
    let mut command = Process::command("java");
    command.args(JAVA_OPTIONS.split(' '));
    command.args(["-cp", &JARS.join(":"), class]);
    command
}
