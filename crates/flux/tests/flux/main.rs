//! Flux files, from outside. The `server_` tests need Storm and the multilang libraries.

mod reading;
mod running;

use std::path::Path;

use rainband_core::Topology;
use rainband_flux::{Filters, Flux};
use tempfile::TempDir;

const SPOUT: &str = "org.apache.storm.flux.wrappers.spouts.FluxShellSpout";
const BOLT: &str = "org.apache.storm.flux.wrappers.bolts.FluxShellBolt";

/// A directory of files, in which `SPOUT` and `BOLT` stand for the shell classes.
fn directory(files: &[(&str, &str)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.replace("SPOUT", SPOUT).replace("BOLT", BOLT)).unwrap();
    }
    directory
}

/// Of `flux.yaml`, with `flux.properties` if there is one. An error leaves out the directory.
fn load(directory: &Path) -> Result<Topology, String> {
    rainband_rig::capture_log();
    let filters = Filters {
        properties: Some(directory.join("flux.properties")).filter(|path| path.exists()),
        environment: true,
    };
    let topology = Topology::new();
    let added =
        Flux::load(&directory.join("flux.yaml"), &filters).and_then(|flux| flux.add_to(&topology));
    added.map_err(|mistake| {
        mistake
            .to_string()
            .replace(&format!("{}/", directory.display()), "")
    })?;
    Ok(topology)
}
