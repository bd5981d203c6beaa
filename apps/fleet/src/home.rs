//! Where a service keeps what it has. With none but the directory, that has everything.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Home {
    /// The directory that has everything, unless the options below say otherwise
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "FLEET_DATA",
        default_value = "fleet-data"
    )]
    pub data: PathBuf,
    /// Keep master data, accounts and records in PostgreSQL, at postgres://USER@HOST/NAME
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "FLEET_DATABASE",
        hide_env_values = true
    )]
    pub database: Option<String>,
    /// Keep the raw log at kafka://BROKERS/TOPIC or mongodb://HOSTS/DATABASE
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "FLEET_RAW_LOG",
        hide_env_values = true
    )]
    pub raw_log: Option<String>,
    /// The cluster's ZooKeeper, in which gateways register and single runners are elected
    #[arg(
        long,
        global = true,
        value_name = "HOSTS[/ROOT]",
        env = "FLEET_ZOOKEEPER"
    )]
    pub zookeeper: Option<String>,
    /// The cluster's credentials, if it has any
    #[arg(long, global = true, value_name = "DIR", env = "RAINBAND_CREDENTIALS")]
    pub credentials: Option<PathBuf>,
}

impl Home {
    pub fn embedded(data: &Path) -> Self {
        Self {
            data: data.into(),
            database: None,
            raw_log: None,
            zookeeper: None,
            credentials: None,
        }
    }
}
