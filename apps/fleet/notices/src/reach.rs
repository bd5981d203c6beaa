//! Which addresses a company's webhook may be sent to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use if_addrs::IfAddr;
use ipnet::IpNet;

use crate::Error;

static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let networks = [
        "0.0.0.0/8",        // This network
        "10.0.0.0/8",       // Private
        "100.64.0.0/10",    // Carrier-grade NAT
        "127.0.0.0/8",      // Loopback
        "168.63.129.16/32", // Azure's services to its machines
        "169.254.0.0/16",   // Link-local
        "172.16.0.0/12",    // Private
        "192.0.0.0/24",     // Protocol assignments
        "192.0.2.0/24",     // Documentation
        "192.88.99.0/24",   // 6to4 relays
        "192.168.0.0/16",   // Private
        "198.18.0.0/15",    // Benchmarks
        "198.51.100.0/24",  // Documentation
        "203.0.113.0/24",   // Documentation
        "224.0.0.0/3",      // Multicast, reserved and broadcast
        // All but 2000::/3, so also loopback, unique local, link-local and multicast
        "::/3",
        "4000::/2",
        "8000::/1",
        "2001::/23",     // Protocol assignments, with Teredo
        "2001:db8::/32", // Documentation
        "3fff::/20",     // Documentation
    ];
    Vec::from(networks.map(|text| text.parse().expect("it is a network")))
});

pub struct Reach<'a> {
    /// By the operator.
    allowed: &'a [IpNet],
    /// Those of this machine's interfaces.
    own: Vec<IpNet>,
}

impl<'a> Reach<'a> {
    /// Interfaces come and go, so this is asked for each request.
    pub fn now(allowed: &'a [IpNet]) -> Result<Self, Error> {
        let interfaces = if_addrs::get_if_addrs().map_err(|error| {
            Error::passing(format_args!("cannot list the server's networks: {error}"))
        })?;
        let own = interfaces.iter().map(|interface| {
            let length = match &interface.addr {
                IfAddr::V4(address) => address.prefixlen,
                IfAddr::V6(address) => address.prefixlen,
            };
            // A tunnel may have no mask, which does not make the whole internet its subnet.
            let subnet = IpNet::new(interface.ip(), length).ok();
            (subnet.filter(|_| length > 0)).unwrap_or(interface.ip().into())
        });
        Ok(Self {
            allowed,
            own: own.collect(),
        })
    }

    pub fn includes(&self, address: IpAddr) -> bool {
        let is_in = |networks: &[IpNet], address| networks.iter().any(|n| n.contains(&address));
        let address = address.to_canonical();
        let destination = match address {
            IpAddr::V6(address) => carried_by(address).map_or(address.into(), IpAddr::V4),
            IpAddr::V4(_) => address,
        };
        is_in(self.allowed, address)
            || !(is_in(&NOT_PUBLIC, destination)
                || is_in(&self.own, destination)
                || is_in(&self.own, address))
    }
}

/// Where a NAT64 or 6to4 address leads.
fn carried_by(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some((u32::from(high) << 16 | u32::from(low)).into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_reach(allowed: &str, own: &str, reached: &str, refused: &str) {
        let networks = |text: &str| -> Vec<IpNet> {
            (text.split_whitespace().map(|n| n.parse().unwrap())).collect()
        };
        let reach = Reach {
            allowed: &networks(allowed),
            own: networks(own),
        };
        for (addresses, expected) in [(reached, true), (refused, false)] {
            for address in addresses.split_whitespace() {
                let is_reached = reach.includes(address.parse().unwrap());
                assert_eq!(is_reached, expected, "{address}");
            }
        }
    }

    #[test]
    fn only_public_addresses_are_reached() {
        assert_reach(
            "",
            "",
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
             192.169.0.0 198.20.0.0 223.255.255.255 2001:200::1 2a00::1",
            "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254
             169.254.1.1 172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1
             224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 100::1 2001:db8::1 3fff::1 5f00::1
             fc00::1 fd12::1 fe80::1 fec0::1 ff02::1",
        );
    }

    #[test]
    fn an_ipv6_form_of_an_ipv4_address_is_judged_as_that() {
        assert_reach(
            "",
            "",
            "::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::1",
            "::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1
             64:ff9b:1::b00:1 2002:7f00:1::1 2002:c0a8:101::1 2001:0:b00:1::80ff:fffe",
        );
    }

    #[test]
    fn the_machines_own_subnets_are_refused_though_public() {
        assert_reach(
            "",
            "11.0.0.7/24 2a00::7/64",
            "11.0.1.7 2a00:0:0:1::7",
            "11.0.0.7 11.0.0.200 ::ffff:11.0.0.9 64:ff9b::11.0.0.9 2002:b00:9::1 2a00::99",
        );
    }

    #[test]
    fn the_operator_opens_just_the_networks_named() {
        assert_reach(
            "10.1.0.0/16 11.0.0.9/32 fd12::/16",
            "11.0.0.7/24",
            "10.1.2.3 ::ffff:10.1.2.3 11.0.0.9 fd12::1",
            "10.2.0.1 11.0.0.7 127.0.0.1 fd13::1 64:ff9b::10.1.2.3",
        );
    }

    #[test]
    fn the_machines_interfaces_are_found() {
        let loopback = IpAddr::from(Ipv4Addr::LOCALHOST);
        let own = Reach::now(&[]).unwrap().own;
        assert!(own.iter().any(|network| network.contains(&loopback)));
    }
}
