//! The options by which a run gets its console, and other commands find it.

use std::path::PathBuf;

use clap::Args;
use rainband_console::{Client, Console, DEFAULT_PORT, OpenError, Settings};
use rainband_kit::Secret;

use crate::Problem;

const ADDRESS_VARIABLE: &str = "RAINBAND_CONSOLE";
const TOKEN_VARIABLE: &str = "RAINBAND_CONSOLE_TOKEN";

#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
struct Token {
    /// A file with the console's token [default: the variable RAINBAND_CONSOLE_TOKEN, if it is set]
    #[arg(long, value_name = "FILE", help_heading = "Console")]
    console_token_file: Option<PathBuf>,
}

impl Token {
    fn secret(&self) -> Option<Secret> {
        let from_variable =
            || std::env::var_os(TOKEN_VARIABLE).map(|_| Secret::env(TOKEN_VARIABLE));
        self.console_token_file
            .as_ref()
            .map(Secret::file)
            .or_else(from_variable)
    }
}

/// The options `--console` and its like, for a program with a command line of its own.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct ConsoleOptions {
    /// Where the console listens: HOST:PORT, a port, or `off`. Off loopback it needs a token and TLS
    /// [default: 127.0.0.1:7246, or the next free port]
    #[arg(long, value_name = "ADDRESS", env = ADDRESS_VARIABLE, help_heading = "Console")]
    console: Option<String>,
    #[command(flatten)]
    token: Token,
    /// The console's TLS certificate, in PEM
    #[arg(
        long,
        value_name = "FILE",
        requires = "console_key",
        help_heading = "Console"
    )]
    console_cert: Option<PathBuf>,
    /// Its key
    #[arg(
        long,
        value_name = "FILE",
        requires = "console_cert",
        help_heading = "Console"
    )]
    console_key: Option<PathBuf>,
}

impl ConsoleOptions {
    /// As [`Settings::open`].
    pub fn open(&self) -> Result<Console, OpenError> {
        let settings = self
            .console
            .iter()
            .fold(Settings::default(), Settings::address);
        let settings = self
            .token
            .secret()
            .into_iter()
            .fold(settings, Settings::token);
        let tls = self.console_cert.iter().zip(&self.console_key);
        tls.fold(settings, |settings, (certificate, key)| {
            settings.tls(certificate, key)
        })
        .open()
    }
}

impl From<OpenError> for Problem {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Setting(_) | OpenError::Exposed { .. } => {
                Self::usage(format_args!("{error} (`--help` lists its options)"))
            }
            OpenError::Listen { .. } => Self::Failure(error.to_string()),
        }
    }
}

/// The console of a topology that is running.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub(crate) struct Remote {
    /// The address that the run has printed, or its port
    #[arg(long, value_name = "ADDRESS", env = ADDRESS_VARIABLE, default_value_t = DEFAULT_PORT.to_string(), help_heading = "Console")]
    console: String,
    #[command(flatten)]
    token: Token,
    /// The authority that has signed its certificate, in PEM [default: the system's]
    #[arg(long, value_name = "FILE", help_heading = "Console")]
    console_ca: Option<PathBuf>,
    /// A topology of a cluster, in place of a console
    #[cfg(feature = "cluster")]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    topology: Option<String>,
    #[cfg(feature = "cluster")]
    #[command(flatten)]
    cluster: crate::cluster::Address,
}

impl Remote {
    pub(crate) fn client(self) -> Result<Client, Problem> {
        #[cfg(feature = "cluster")]
        if let Some(name) = &self.topology {
            return Ok(self.cluster.client()?.console(name)?);
        } else if self.cluster.is_given() {
            return Err(Problem::usage(
                "name one of the cluster's topologies with --topology",
            ));
        }
        let token = self
            .token
            .secret()
            .map(|secret| secret.reveal())
            .transpose();
        Client::new(
            &self.console,
            token.map_err(Problem::usage)?,
            self.console_ca,
        )
        .map_err(Problem::usage)
    }
}

impl From<rainband_console::ClientError> for Problem {
    fn from(error: rainband_console::ClientError) -> Self {
        Self::Failure(error.to_string())
    }
}
