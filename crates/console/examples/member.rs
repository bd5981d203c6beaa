//! A member of the group `doors`, for the tests of a cluster's pages, until its input ends.

use std::path::PathBuf;

use clap::Parser;
use rainband::cluster::model::MemberStatus;
use rainband::cluster::{Coordination, Credentials};

#[derive(Parser)]
struct Line {
    zookeeper: String,
    credentials: PathBuf,
    name: String,
    connections: String,
    trouble: Option<String>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let line = Line::parse();
    let credentials = Credentials::at(&line.credentials);
    let coordination = Coordination::connect(&line.zookeeper, Some(&credentials))?;
    let membership = coordination.join("doors", &line.name)?;
    membership.publish(MemberStatus {
        trouble: line.trouble,
        facts: vec![("connections".into(), line.connections)],
    });
    eprintln!("joined");
    std::io::read_to_string(std::io::stdin())?;
    Ok(())
}
