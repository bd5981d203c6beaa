//! An S3 server with one bucket and one access key: SeaweedFS, from conda-forge.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::Process;
use crate::machine::{has_program, install};
use crate::process::wait_until;

pub const BUCKET: &str = "rainband";
pub const REGION: &str = "us-east-1";
pub const ACCESS_KEY: &str = "rainband";
pub const SECRET_KEY: &str = "only-for-tests";

const VERSION: &str = "4.18";
/// The options that name its ports, in order. The first is that of S3.
const PORTS: [&str; 8] = [
    "s3.port",
    "s3.port.grpc",
    "master.port",
    "master.port.grpc",
    "volume.port",
    "volume.port.grpc",
    "filer.port",
    "filer.port.grpc",
];
const OPTIONS: &str = "server -dir=. -s3 -s3.config=s3.json -s3.port.iceberg=0 \
    -s3.localSocket=s3.sock -filer.localSocket=filer.sock -master.telemetry=false \
    -master.raftHashicorp -master.electionTimeout=500ms -master.heartbeatInterval=100ms \
    -master.volumeSizeLimitMB=1024 -volume.max=100 -volume.minFreeSpace=0";

/// Dropping it ends the server. Its data stays.
pub struct SeaweedFs {
    directory: PathBuf,
    host: Ipv4Addr,
    first_port: u16,
    server: Option<Process>,
}

impl SeaweedFs {
    /// Installs what is missing, and returns when [`BUCKET`] takes objects. It holds
    /// those that are not tiny until 15 s after its start, which no option changes.
    ///
    /// It takes 8 ports from `first_port`, and names sockets in `/tmp` by them, so two servers
    /// need other ports even on other hosts.
    pub fn start(directory: &Path, host: Ipv4Addr, first_port: u16) -> Result<Self> {
        let shell = Shell::new()?;
        if !has_program(&shell, "curl") {
            install(&shell, "curl")?;
        }
        let identities = format!(
            r#"{{"identities": [{{"name": "tests", "actions": ["Admin"], "credentials":
                [{{"accessKey": "{ACCESS_KEY}", "secretKey": "{SECRET_KEY}"}}]}}]}}"#
        );
        shell.write_file(directory.join("s3.json"), identities)?;
        let mut store = Self {
            directory: directory.canonicalize()?,
            host,
            first_port,
            server: None,
        };
        store.revive()?;
        Ok(store)
    }

    pub fn endpoint(&self) -> String {
        format!("http://{}:{}", self.host, self.first_port)
    }

    /// The variables by which a client finds it and logs in.
    pub fn environment(&self) -> [(&'static str, String); 4] {
        [
            ("AWS_ENDPOINT_URL", self.endpoint()),
            ("AWS_REGION", REGION.into()),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
        ]
    }

    /// Ends it as a crash would.
    pub fn kill(&mut self) {
        self.server = None;
    }

    /// Starts it unless it runs, and waits until it takes objects.
    pub fn revive(&mut self) -> Result<()> {
        let log = self.directory.join("log");
        if self.server.is_none() {
            let mut command = Process::command(program()?);
            command.args(OPTIONS.split_whitespace());
            command.args(["ip", "ip.bind"].map(|option| format!("-{option}={}", self.host)));
            let ports = PORTS.iter().zip(self.first_port..);
            command.args(ports.map(|(option, port)| format!("-{option}={port}")));
            command.current_dir(&self.directory);
            self.server = Some(Process::start(command, &log)?);
        }
        wait_until(&log, || {
            let has_ended = self.server.as_mut().is_none_or(Process::has_ended);
            ensure!(!has_ended, "SeaweedFS has ended");
            // Refused if the bucket is there already.
            _ = self.put("", "");
            Ok(self.put("/ready", "yes").is_ok())
        })
    }

    fn put(&self, path: &str, body: &str) -> Result<()> {
        let shell = Shell::new()?;
        let url = format!("{}/{BUCKET}{path}", self.endpoint());
        let curl = cmd!(
            shell,
            "curl --silent --fail --noproxy * --max-time 10 --request PUT {url}
                  --aws-sigv4 aws:amz:{REGION}:s3 --user {ACCESS_KEY}:{SECRET_KEY}
                  --header x-amz-content-sha256:UNSIGNED-PAYLOAD --data-binary {body}
                  --header content-type:application/octet-stream"
        );
        Ok(curl.quiet().ignore_stdout().run()?)
    }
}

/// Installs it if it is missing.
fn program() -> Result<PathBuf> {
    let home = crate::root().join("programs/seaweedfs");
    let program = home.join("bin/weed");
    if !program.exists() {
        let shell = Shell::new()?;
        cmd!(
            shell,
            "micromamba create -y -q -p {home} -c conda-forge seaweedfs={VERSION}"
        )
        .run()
        .context("cannot install SeaweedFS, which needs `micromamba`")?;
    }
    Ok(program)
}
