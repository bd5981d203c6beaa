//! What the user can choose.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use clap::ValueEnum;
use fleet_protocols::{Millis, Protocol};

use crate::wire::Dialect;

const LONGEST: Duration = Duration::from_hours(366 * 24);

/// What to simulate, and where to send it.
#[derive(clap::Args, Clone, Debug)]
#[group(id = "simulation")]
pub struct Options {
    /// Where the service takes Teltonika, over TCP and UDP
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5027", value_parser = address)]
    pub teltonika: SocketAddr,
    /// Where the service takes JT/T 808
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5015", value_parser = address)]
    pub jt808: SocketAddr,
    /// Where the service takes OsmAnd
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:5055", value_parser = address)]
    pub osmand: SocketAddr,
    /// How many vehicles drive
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub vehicles: u32,
    /// How many companies own them. The first owns half
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub companies: u32,
    /// What the devices speak, dealt out in turn [default: all of them]
    #[arg(long, value_delimiter = ',')]
    pub protocol: Vec<Dialect>,
    /// The time between a vehicle's fixes
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = period)]
    pub fix_every: Duration,
    /// The time between a device's uploads, a multiple of --fix-every [default: at each fix]
    #[arg(long, value_name = "TIME", value_parser = period)]
    pub upload_every: Option<Duration>,
    /// Give each fix a packet of its own, filled to this size with sensor elements (teltonika-8e)
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u16).range(128..=1280))]
    pub packet_bytes: Option<u16>,
    /// All devices upload at the same instant
    #[arg(long)]
    pub together: bool,
    /// Devices start with this much driving unsent
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = duration)]
    pub backlog: Duration,
    /// And before that with this much, at longer steps
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = duration)]
    pub history: Duration,
    /// The time between the history's fixes, in whole seconds
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = period)]
    pub history_every: Duration,
    /// Send new fixes ahead of backlog and history, and those backwards
    #[arg(long)]
    pub newest_first: bool,
    /// How long to drive [default: until Ctrl-C]
    #[arg(long = "for", value_name = "TIME", value_parser = period)]
    pub length: Option<Duration>,
    /// How long to go on after that, while something is not acknowledged
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration)]
    pub patience: Duration,
    /// The same seed gives the same drives
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Options {
    /// Refuses options that do not go together. [`run`](crate::run()) does so too.
    pub fn check(&self) -> io::Result<()> {
        let fix_every = millis(self.fix_every);
        let most_companies = self.vehicles / 2 + 1;
        let cause = if fix_every == 0 || self.upload_period() == 0 {
            "--fix-every and --upload-every must be 1ms or more".to_owned()
        } else if self.upload_period() % fix_every != 0 {
            "--upload-every must be a multiple of --fix-every".to_owned()
        } else if self.history_every.is_zero() || self.history_every.subsec_nanos() != 0 {
            "--history-every must be whole seconds".to_owned()
        } else if self.companies > most_companies {
            format!(
                "{} vehicles are enough for {most_companies} companies at most, as the first owns half",
                self.vehicles
            )
        } else if fix_every % 1000 != 0 && self.uses(|it| it.protocol() == Protocol::Jt808) {
            "JT/T 808 has only whole seconds: change --fix-every or --protocol".to_owned()
        } else if self.packet_bytes.is_some() && self.uses(|it| it != Dialect::Teltonika8e) {
            "--packet-bytes needs --protocol teltonika-8e".to_owned()
        } else {
            return Ok(());
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, cause))
    }

    pub(crate) fn upload_period(&self) -> Millis {
        millis(self.upload_every.unwrap_or(self.fix_every))
    }

    pub(crate) fn dialect_of(&self, vehicle: u32) -> Dialect {
        let dialects = match self.protocol.as_slice() {
            [] => Dialect::value_variants(),
            chosen => chosen,
        };
        dialects[vehicle as usize % dialects.len()]
    }

    pub(crate) fn address_of(&self, protocol: Protocol) -> SocketAddr {
        match protocol {
            Protocol::Teltonika => self.teltonika,
            Protocol::Jt808 => self.jt808,
            Protocol::Osmand => self.osmand,
        }
    }

    fn uses(&self, is_such: impl Fn(Dialect) -> bool) -> bool {
        (0..self.vehicles).any(|vehicle| is_such(self.dialect_of(vehicle)))
    }
}

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis() as Millis
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found = text.to_socket_addrs().map_err(|error| error.to_string())?;
    // `localhost` has an address of each kind, and a service listens on IPv4 unless told otherwise.
    (found.min_by_key(SocketAddr::is_ipv6)).ok_or_else(|| "the name has no address".to_owned())
}

fn duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text).map_err(|error| error.to_string())? {
        long if long > LONGEST => Err("at most 366 days".to_owned()),
        fine if fine.subsec_nanos() % 1_000_000 != 0 => Err("only whole milliseconds".to_owned()),
        duration => Ok(duration),
    }
}

fn period(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        Duration::ZERO => Err("must be more than zero".to_owned()),
        period => Ok(period),
    }
}
