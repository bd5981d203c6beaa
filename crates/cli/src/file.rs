//! The topology file that a command is about.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use rainband_commands::{Builder, Mistake, Purpose};
use rainband_core::Topology;
use rainband_spec::{Secrets, TopologyFile};
use rainband_yaml::Document;

const USUAL: &str = "topology.yaml";
const TESTS: &str = "test";

#[derive(Args)]
pub struct Argument {
    /// The topology file
    #[arg(default_value = USUAL, value_hint = ValueHint::FilePath)]
    file: PathBuf,
}

impl Argument {
    /// `NAME.test.yaml` stands for the `NAME.yaml` that it tests.
    fn topology(&self) -> PathBuf {
        let stem = self.file.with_extension("");
        match stem.extension().is_some_and(|inner| inner == TESTS) {
            true => stem.with_extension(self.file.extension().unwrap_or_default()),
            false => self.file.clone(),
        }
    }
}

pub struct FromFile;

impl Builder<Argument> for FromFile {
    fn build(
        &self,
        argument: &Argument,
        purpose: Purpose,
        topology: &Topology,
    ) -> Result<(), Mistake> {
        let path = argument.topology();
        if path == Path::new(USUAL) && !path.exists() {
            return Err(Mistake::new(format_args!(
                "there is no {USUAL} here; name a topology file, or start one with `rainband new NAME --yaml`"
            )));
        }
        let secrets = match purpose {
            Purpose::Run => Secrets::Required,
            Purpose::Offline => Secrets::Unused,
        };
        TopologyFile::parse(Document::read(&path)?)?.build(topology, secrets)
    }

    fn tests(&self, argument: &Argument) -> PathBuf {
        let path = argument.topology();
        path.with_extension(TESTS)
            .with_added_extension(path.extension().unwrap_or("yaml".as_ref()))
    }
}
