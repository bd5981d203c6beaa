//! A URL and the environment, read as libpq reads them. The driver knows only some of that.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rainband_core::Failure;
use rainband_kit::{Identity, Tls, Verify};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{describe, password_file};

/// The parameters that the driver lacks, with their variables.
const OWN_PARAMETERS: [(&str, &str); 5] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("passfile", "PGPASSFILE"),
];
const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that vanishes without a word is given up on after about this long.
const SILENCE: Duration = Duration::from_secs(30);

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) struct Address {
    config: Config,
    tls: Tls,
    password_file: PathBuf,
}

impl Address {
    pub(super) fn parse(url: &str, environment: Environment<'_>) -> Result<Self, Failure> {
        let (url, mut own) = split(url, environment("PGPORT"))?;
        for (parameter, variable) in OWN_PARAMETERS {
            if let Some(value) = environment(variable) {
                own.entry(parameter).or_insert(value);
            }
        }
        let mut config: Config = url
            .parse()
            .map_err(|error| Failure::stop(describe(&error)))?;
        complete(&mut config, environment)?;

        let home = PathBuf::from(environment("HOME").unwrap_or_default());
        let file = |parameter: &str, default: &str| {
            let default = || Some(home.join(default)).filter(|path| path.exists());
            own.get(parameter).map(PathBuf::from).or_else(default)
        };
        let trusts_system = own.get("sslrootcert").is_some_and(|ca| ca == "system");
        let ca = file("sslrootcert", ".postgresql/root.crt").filter(|_| !trusts_system);
        let unless_asked = if ca.is_some() {
            Verify::Authority
        } else {
            Verify::Nothing
        };
        let (mode, verify) = match own.get("sslmode").map(String::as_str) {
            Some("disable") => (SslMode::Disable, Verify::Nothing),
            Some("verify-full") => (SslMode::Require, Verify::Full),
            // Anyone can get a certificate from those, so only the name proves anything.
            _ if trusts_system => (SslMode::Require, Verify::Full),
            Some("verify-ca") if ca.is_none() => {
                return Err(Failure::stop("`sslmode=verify-ca` needs `sslrootcert`"));
            }
            None | Some("allow" | "prefer") => (SslMode::Prefer, unless_asked),
            Some("require" | "verify-ca") => (SslMode::Require, unless_asked),
            Some(other) => return Err(Failure::stop(format_args!("`{other}` is no `sslmode`"))),
        };
        config.ssl_mode(mode);
        let identity = file("sslcert", ".postgresql/postgresql.crt").map(|certificate| Identity {
            certificate,
            key: own
                .get("sslkey")
                .map_or(home.join(".postgresql/postgresql.key"), PathBuf::from),
        });
        Ok(Self {
            config,
            tls: Tls {
                ca,
                identity: identity.filter(|_| mode != SslMode::Disable),
                verify,
            },
            password_file: file("passfile", ".pgpass").unwrap_or_default(),
        })
    }

    /// Reads the password file and the certificates.
    pub(super) fn settings(
        mut self,
        password: Option<String>,
    ) -> Result<(Config, MakeRustlsConnect), Failure> {
        let from_file = || {
            let (host, port) = self.server();
            let host = if host.starts_with('/') {
                "localhost"
            } else {
                &host
            };
            let user = self.config.get_user().unwrap_or_default();
            password_file::find(
                &self.password_file,
                [host, &port.to_string(), self.database(), user],
            )
        };
        let password = match password {
            None if self.config.get_password().is_none() => from_file()?,
            given => given,
        };
        if let Some(password) = password {
            self.config.password(password);
        }
        let tls = MakeRustlsConnect::new(self.tls.client_config()?);
        Ok((self.config, tls))
    }

    /// The first, if there are several.
    fn server(&self) -> (String, u16) {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(path)) => path.display().to_string(),
            None => self.config.get_hostaddrs()[0].to_string(),
        };
        (
            host,
            *self.config.get_ports().first().unwrap_or(&DEFAULT_PORT),
        )
    }

    fn database(&self) -> &str {
        (self.config.get_dbname().or(self.config.get_user())).unwrap_or_default()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = self.server();
        write!(f, "PostgreSQL at {host}:{port}/{}", self.database())
    }
}

/// Gives the URL for the driver, with `port` for each host that has none, and our own parameters.
fn split(
    url: &str,
    port: Option<String>,
) -> Result<(String, BTreeMap<&'static str, String>), Failure> {
    let Some(("postgres" | "postgresql", rest)) = url.split_once("://") else {
        return Err(Failure::stop("the URL does not start with `postgres://`"));
    };
    let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (login, hosts) = authority.split_at(authority.find('@').map_or(0, |at| at + 1));
    // The driver would take a part of the password for a host or a user, and so show it.
    if hosts.contains('@') || rest.contains('@') {
        return Err(Failure::stop(
            "in the URL's names and password, write `@` as `%40`, `/` as `%2F` and `?` as `%3F`",
        ));
    }
    let with_port = |host: &str| match &port {
        Some(port) if !host.is_empty() && (host.ends_with(']') || !host.contains(':')) => {
            format!("{host}:{port}")
        }
        _ => host.into(),
    };
    let hosts = Vec::from_iter(hosts.split(',').map(with_port)).join(",");
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (mut others, mut own) = (Vec::new(), BTreeMap::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or_default();
        match OWN_PARAMETERS.iter().find(|(own, _)| *own == name) {
            Some((name, _)) => {
                _ = own.insert(*name, percent_decode_str(value).decode_utf8_lossy().into())
            }
            None => others.push(pair),
        }
    }
    Ok((
        format!("postgres://{login}{hosts}{path}?{}", others.join("&")),
        own,
    ))
}

/// Fills in what the URL has left out.
fn complete(config: &mut Config, environment: Environment<'_>) -> Result<(), Failure> {
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        let hosts = environment("PGHOST").unwrap_or("localhost".into());
        hosts.split(',').for_each(|host| _ = config.host(host));
    }
    if let Some(ports) = environment("PGPORT").filter(|_| config.get_ports().is_empty()) {
        for port in ports.split(',') {
            config.port(
                port.parse()
                    .map_err(|_| Failure::stop("$PGPORT is not a port"))?,
            );
        }
    }
    if config.get_user().is_none()
        && let Some(user) = environment("PGUSER").or_else(|| whoami::username().ok())
    {
        config.user(&user);
    }
    if let (None, Some(name)) = (config.get_dbname(), environment("PGDATABASE")) {
        config.dbname(&name);
    }
    if let (None, Some(password)) = (config.get_password(), environment("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("rainband");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config
            .keepalives_idle(SILENCE / 2)
            .keepalives_interval(SILENCE / 6)
            .keepalives_retries(3);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str, variables: &[(&str, &str)]) -> Result<Address, Failure> {
        let find = |name: &str| Some(variables.iter().find(|(n, _)| *n == name)?.1.into());
        Address::parse(url, &find)
    }

    #[test]
    fn the_url_comes_before_the_environment() {
        let variables = [
            ("PGHOST", "h"),
            ("PGPORT", "7"),
            ("PGUSER", "u"),
            ("PGPASSWORD", "p"),
        ];
        let address = parse("postgres://", &variables).unwrap();
        assert_eq!(address.to_string(), "PostgreSQL at h:7/u");
        assert_eq!(address.config.get_password(), Some(&b"p"[..]));
        assert_eq!(parse("postgres://db/x", &variables).unwrap().server().1, 7);
        let address = parse(
            "postgresql://me:a%3Fb%40@db:1/x?sslmode=disable",
            &variables,
        )
        .unwrap();
        assert_eq!(address.to_string(), "PostgreSQL at db:1/x");
        assert_eq!(address.config.get_password(), Some(&b"a?b@"[..]));
    }

    #[test]
    fn each_mode_checks_what_it_does_in_libpq() {
        for (query, mode, verify) in [
            ("", SslMode::Prefer, Verify::Nothing),
            ("sslmode=require", SslMode::Require, Verify::Nothing),
            (
                "sslmode=require&sslrootcert=ca",
                SslMode::Require,
                Verify::Authority,
            ),
            (
                "sslmode=verify-ca&sslrootcert=ca",
                SslMode::Require,
                Verify::Authority,
            ),
            ("sslmode=verify-full", SslMode::Require, Verify::Full),
            ("sslrootcert=system", SslMode::Require, Verify::Full),
        ] {
            let address = parse(&format!("postgres://db?{query}"), &[]).unwrap();
            assert_eq!(
                (address.config.get_ssl_mode(), address.tls.verify),
                (mode, verify),
                "{query}"
            );
        }
    }

    #[test]
    fn no_mistake_shows_the_password() {
        for url in [
            "me:hunter2@db",
            "postgres://me:hun@ter2@db",
            "postgres://me:hunter2",
            "postgres://db/shop?password=hunter2&user=me@corp",
            "postgres://me:hunter2@db?x=1",
        ] {
            let error = parse(url, &[]).err().unwrap().to_string();
            assert!(!error.contains("ter2"), "{error}");
        }
    }
}
