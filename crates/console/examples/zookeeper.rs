//! A ZooKeeper for the tests of a cluster's pages, in the current directory, until its input ends.

use std::net::Ipv4Addr;

use rainband_services::zookeeper::ZooKeeper;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On an address of this process's own, all ports are free.
    let host = Ipv4Addr::from_bits(127 << 24 | std::process::id());
    let zookeeper = ZooKeeper::start(&std::env::current_dir()?, host, 21810)?;
    eprintln!("ZooKeeper at {}", zookeeper.hosts());
    std::io::read_to_string(std::io::stdin())?;
    Ok(())
}
