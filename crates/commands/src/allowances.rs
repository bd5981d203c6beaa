use clap::Args;
use rainband_core::{Topology, TopologyError};

/// What a run may do that it would otherwise refuse.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub(crate) struct Allowances {
    /// Let this sink add to output that the state does not know of
    #[arg(long, value_name = "SINK")]
    adopt: Vec<String>,

    /// Drop what this component has stored, if it no longer fits
    #[arg(long, value_name = "COMPONENT")]
    discard_state: Vec<String>,
}

impl Allowances {
    pub(crate) fn grant(&self, topology: &Topology) -> Result<(), TopologyError> {
        for component in &self.discard_state {
            topology.discard_state(component);
        }
        self.adopt
            .iter()
            .try_for_each(|sink| topology.adopt(sink).map(drop))
    }
}
