//! The simulator, seen from outside.

mod driving;
mod fleet;
mod gateway;
mod uploads;

use clap::Parser;
use fleet_simulator::Options;

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    options: Options,
}

fn parse(line: &str) -> Result<Options, clap::Error> {
    let words = ["simulate"].into_iter().chain(line.split_whitespace());
    Command::try_parse_from(words).map(|command| command.options)
}
