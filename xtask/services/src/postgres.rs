//! PostgreSQL. The user `rainband` logs in with a password, over TLS or not, and `certified` with
//! the client's certificate.

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::machine::{install, is_root};
use crate::{Certificates, Service};

pub const PORT: u16 = 25432;
pub const PASSWORD: &str = "only-for-tests";

pub const SERVICE: Service = Service {
    name: "postgres",
    port: PORT,
    start,
    kill: |shell| control(shell, &["--mode=immediate", "stop"]),
};

const ACCESS: &str = "\
hostssl all certified 127.0.0.1/32 cert
host all all 127.0.0.1/32 scram-sha-256
";

/// With the password.
pub fn url() -> String {
    format!("postgres://rainband:{PASSWORD}@127.0.0.1:{PORT}/postgres")
}

/// Runs one statement, and returns its rows as text.
pub fn query(url: &str, statement: &str) -> Result<String> {
    let shell = SERVICE.shell()?;
    let psql = program(&shell, "psql")?.args(["--no-psqlrc", "--tuples-only", "--no-align"]);
    Ok(psql.args(["--command", statement, url]).read()?)
}

fn start(shell: &Shell) -> Result<()> {
    if programs(shell).is_none() {
        install(shell, "postgresql")?;
    }
    if !shell.path_exists("data/PG_VERSION") {
        create(shell)?;
    }
    let access = shell.current_dir().join("access").display().to_string();
    let options = format!(
        "-p {PORT} -h 127.0.0.1 -k '' -c hba_file='{access}' -c ssl=on -c ssl_ca_file=../ca.crt \
         -c ssl_cert_file=../server.crt -c ssl_key_file=../server.key"
    );

    control(shell, &["--log=log", "--options", &options, "start"])
}

fn create(shell: &Shell) -> Result<()> {
    Certificates::make(shell)?;
    shell.copy_file(Certificates::certificate("ca"), ".")?;
    shell.copy_file(Certificates::certificate("server"), ".")?;
    shell.copy_file(Certificates::key("server"), ".")?;
    shell.write_file("access", ACCESS)?;
    shell.write_file("password", PASSWORD)?;
    if is_root(shell)? {
        cmd!(shell, "chown -R postgres .").output()?;
    }
    program(shell, "initdb")?
        .args([
            "--username=rainband",
            "--pwfile=password",
            "--auth=scram-sha-256",
        ])
        .args(["--encoding=UTF8", "--no-locale", "--no-sync", "data"])
        .output()?;
    Ok(())
}

fn control(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let control = program(shell, "pg_ctl")?.args(["--pgdata=data", "--wait"]);
    let done = control.args(arguments).output();
    done.map(drop)
        .with_context(|| format!("see {}", shell.current_dir().join("log").display()))
}

/// The server refuses to run as root.
fn program<'a>(shell: &'a Shell, name: &str) -> Result<Cmd<'a>> {
    let path = programs(shell)
        .context("no PostgreSQL is installed")?
        .join(name);
    Ok(match is_root(shell)? {
        true => cmd!(shell, "runuser -u postgres -- {path}"),
        false => cmd!(shell, "{path}"),
    })
}

/// Debian keeps them off the path.
fn programs(shell: &Shell) -> Option<PathBuf> {
    let versions = shell.read_dir("/usr/lib/postgresql").unwrap_or_default();
    let path = std::env::var_os("PATH").unwrap_or_default();
    (versions
        .into_iter()
        .rev()
        .map(|version| version.join("bin")))
    .chain(std::env::split_paths(&path))
    .find(|directory| directory.join("initdb").exists())
}
