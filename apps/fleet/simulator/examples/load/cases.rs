//! The loads, and what is asked of the service under each.

use std::time::Duration;

/// Each upload is four packets of 1,000 bytes: 80 MB a second from 10,000 devices.
const HEAVY: Load = Load {
    vehicles: 10_000,
    upload_every: Duration::from_millis(500),
    options: "--protocol teltonika-8e --fix-every 125ms --packet-bytes 1000",
};
const MANY: Load = Load {
    vehicles: 100_000,
    upload_every: Duration::from_secs(10),
    options: "--protocol teltonika-udp --fix-every 1s",
};
const PLAIN: Load = Load {
    vehicles: 10_000,
    upload_every: Duration::from_secs(1),
    options: "--protocol teltonika-8e --fix-every 1s",
};

pub struct Load {
    pub vehicles: u32,
    pub upload_every: Duration,
    /// Of `fleet simulate`.
    pub options: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Upset {
    Nothing,
    /// More options of `fleet simulate`.
    Devices(&'static str),
    /// Half-way through, and the service is started again at once.
    Kill,
}

pub struct Case {
    pub name: &'static str,
    pub title: &'static str,
    pub load: Load,
    pub upset: Upset,
    pub p99_under_ms: Option<i64>,
    pub peak_under_mib: Option<u64>,
}

const fn case(name: &'static str, title: &'static str, load: Load, upset: Upset) -> Case {
    Case {
        name,
        title,
        load,
        upset,
        p99_under_ms: None,
        peak_under_mib: None,
    }
}

#[rustfmt::skip]
pub static CASES: [Case; 7] = [
    Case { p99_under_ms: Some(300), peak_under_mib: Some(1024),
        ..case("connections",    "10,000 connections, 80 MB/s",            HEAVY, Upset::Nothing) },
    Case { p99_under_ms: Some(1000),
        ..case("vehicles",       "100,000 vehicles over UDP",              MANY,  Upset::Nothing) },
    case("connections-together", "80 MB/s, all at the same instant",       HEAVY, Upset::Devices("--together")),
    case("vehicles-together",    "100,000 over UDP, at the same instant",  MANY,  Upset::Devices("--together")),
    case("backlog",              "10,000 with 10 min unsent",              PLAIN, Upset::Devices("--backlog 10m")),
    case("backlog-newest-first", "10,000 with 10 min unsent, newest first", PLAIN, Upset::Devices("--backlog 10m --newest-first")),
    case("kill",                 "80 MB/s, `kill -9` half-way",            HEAVY, Upset::Kill),
];
