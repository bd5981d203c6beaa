//! Runs the Flux file that it is given. The benchmark uses it, as it builds no connector.

use rainband_core::Topology;
use rainband_flux::{Filters, Flux};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args_os().nth(1).ok_or("name a Flux file")?;
    let topology = Topology::new();
    Flux::load(file.as_ref(), &Filters::default())?.add_to(&topology)?;
    eprintln!("{}", topology.run()?);
    Ok(())
}
