//! MongoDB: a replica set of one member with log-in and TLS, and a sharded cluster without them.

mod process;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;
use process::admin;
use xshell::Shell;

use crate::{Certificates, Service};

pub const PORT: u16 = 27117;
pub const PASSWORD: &str = "only-for-tests";

const ROUTER: u16 = 27120;
const CONFIG: u16 = 27121;
/// The shard `a` can lose a member.
const SHARD_A: [u16; 3] = [27122, 27123, 27124];
const SHARD_B: u16 = 27125;
const SPARE: u16 = 27126;

/// The user `rainband` logs in with a password, over TLS or not, and may do anything. `CN=certified`
/// logs in with [`client_identity`], and may read and write the database `tests`.
pub const SERVICE: Service = Service {
    name: "mongodb",
    port: PORT,
    start: start_replica_set,
    kill: |shell| process::kill(shell, &[PORT]),
};

/// `mongos`, before the shards `a` and `b`.
pub const SHARDED: Service = Service {
    name: "mongodb-sharded",
    port: ROUTER,
    start: |shell| start_cluster(shell).or_else(|error| kill_cluster(shell).and(Err(error))),
    kill: kill_cluster,
};

/// With the password, for the database `tests`.
pub fn url() -> String {
    format!("mongodb://rainband:{PASSWORD}@localhost:{PORT}/tests?authSource=admin")
}

/// For the database `tests`.
pub fn sharded_url() -> String {
    format!("mongodb://localhost:{ROUTER}/tests")
}

/// The only member of the shard `b`, for fail points.
pub fn shard_b_url() -> String {
    format!("mongodb://localhost:{SHARD_B}/?directConnection=true")
}

/// The client's certificate and key, in one file.
pub fn client_identity() -> PathBuf {
    SERVICE.directory().join("client.pem")
}

/// Ends the primary of the shard `a` as a crash would. Another is elected in about 2 s.
pub fn kill_primary() -> Result<()> {
    let shell = SHARDED.shell()?;
    let primary = admin(&shell, "primary", &[], &SHARD_A)?.parse()?;
    process::kill(&shell, &[primary])
}

/// Starts what [`kill_primary`] has ended, and waits until it is a member again.
pub fn revive() -> Result<()> {
    start_sets(&SHARDED.shell()?, &[("a", "--shardsvr", &SHARD_A)])
}

/// Runs a command on the database of [`url`]. It and its reply are JSON.
pub fn command(json: &str) -> Result<String> {
    admin(&SERVICE.shell()?, "command", &[&url(), json], &[])
}

pub(crate) fn drop_sharded(database: &str) -> Result<()> {
    admin(&SHARDED.shell()?, "drop", &[database], &[ROUTER]).map(drop)
}

/// A server of one test's own, without log-in. Dropping it removes it.
pub struct Spare(Shell);

impl Spare {
    /// No replica set.
    pub fn standalone() -> Result<Self> {
        let spare = Self::empty()?;
        process::start(&spare.0, "mongod", &[(SPARE, String::new())])?;
        Ok(spare)
    }

    /// A replica set that soon forgets: its oplog keeps 1 MB, or the last few seconds.
    pub fn forgetful() -> Result<Self> {
        let spare = Self::empty()?;
        let options = "--oplogSize 1 --oplogMinRetentionHours 0.001 --syncdelay 1";
        start_sets(&spare.0, &[("spare", options, &[SPARE])])?;
        Ok(spare)
    }

    /// For the database `tests`.
    pub fn url(&self) -> String {
        format!("mongodb://localhost:{SPARE}/tests")
    }

    fn empty() -> Result<Self> {
        let spare = Self(SERVICE.shell()?);
        spare.remove().map(|()| spare)
    }

    fn remove(&self) -> Result<()> {
        process::kill(&self.0, &[SPARE])?;
        Ok(self.0.remove_path(SPARE.to_string())?)
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        if let Err(error) = self.remove() {
            eprintln!("cannot remove the spare MongoDB: {error:#}");
        }
    }
}

fn start_replica_set(shell: &Shell) -> Result<()> {
    Certificates::make(shell)?;
    for name in ["server", "client"] {
        let certificate = shell.read_file(Certificates::certificate(name))?;
        let key = shell.read_file(Certificates::key(name))?;
        shell.write_file(format!("{name}.pem"), certificate + &key)?;
    }
    shell.copy_file(Certificates::certificate("ca"), ".")?;
    shell.write_file("key", "onlyfortests")?;
    std::fs::set_permissions(
        shell.current_dir().join("key"),
        Permissions::from_mode(0o600),
    )?;
    let options = "--oplogSize 2000 --keyFile key --tlsMode allowTLS --tlsCAFile ca.crt \
                   --tlsCertificateKeyFile server.pem --tlsAllowConnectionsWithoutCertificates";
    start_sets(shell, &[("main", options, &[PORT])])?;
    admin(shell, "add_users", &[&PORT.to_string(), PASSWORD], &[]).map(drop)
}

fn start_cluster(shell: &Shell) -> Result<()> {
    let sets: [(_, _, &[u16]); 3] = [
        ("a", "--shardsvr", &SHARD_A),
        ("b", "--shardsvr", &[SHARD_B]),
        ("config", "--configsvr", &[CONFIG]),
    ];
    start_sets(shell, &sets)?;
    let options = format!("--configdb config/localhost:{CONFIG}");
    process::start(shell, "mongos", &[(ROUTER, options)])?;
    for (name, _, ports) in &sets[..2] {
        admin(
            shell,
            "add_shard",
            &[&ROUTER.to_string(), name],
            &ports[..1],
        )?;
    }
    Ok(())
}

fn kill_cluster(shell: &Shell) -> Result<()> {
    process::kill(shell, &[&[ROUTER, CONFIG, SHARD_B], &SHARD_A[..]].concat())
}

/// Each replica set has a name, options and ports.
fn start_sets(shell: &Shell, sets: &[(&str, &str, &[u16])]) -> Result<()> {
    // A change stream waits to hear from every shard, which an idle one does at this interval.
    let prompt = "--setParameter periodicNoopIntervalSecs=1";
    let members = sets.iter().flat_map(|&(name, options, ports)| {
        (ports.iter()).map(move |&port| (port, format!("--replSet {name} {prompt} {options}")))
    });
    process::start(shell, "mongod", &Vec::from_iter(members))?;
    (sets.iter())
        .try_for_each(|(name, _, ports)| admin(shell, "initiate", &[name], ports).map(drop))
}
