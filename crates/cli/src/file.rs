//! The topology file that a command is about.

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use rainband_commands::{Builder, Mistake, Purpose};
use rainband_core::Topology;
use rainband_flux::{Filters, Flux, is_flux};
use rainband_spec::{Secrets, TopologyFile};
use rainband_yaml::Document;

const USUAL: &str = "topology.yaml";
const TESTS: &str = "test";

#[derive(Args)]
pub struct Argument {
    /// The topology file, or a Flux file of Apache Storm
    #[arg(default_value = USUAL, value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// For a Flux file: a Java properties file with the values of its `${key}`
    #[arg(long, value_name = "FILE")]
    filter: Option<PathBuf>,
    /// For a Flux file: take the values of its `${ENV-NAME}` from the environment
    #[arg(long)]
    env_filter: bool,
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
        let document = Document::read(&path)?;
        if is_flux(document.text()) {
            let filters = Filters {
                properties: argument.filter.clone(),
                environment: argument.env_filter,
            };
            return Flux::load(&path, &filters)?.add_to(topology);
        } else if argument.filter.is_some() || argument.env_filter {
            return Err(Mistake::new(
                "--filter and --env-filter are for Flux files; a topology file takes `${VAR}` as it is",
            ));
        }
        TopologyFile::parse(document)?.build(topology, secrets)
    }

    fn usual_file(&self) -> Option<PathBuf> {
        Some(USUAL.into())
    }

    fn file(&self, argument: &Argument) -> Result<Option<PathBuf>, Mistake> {
        let document = Document::read(&argument.topology())?;
        match is_flux(document.text()) {
            true => {
                Err(document.locate(Mistake::new("it is a Flux file, which Storm runs as it is")))
            }
            false => Ok(Some(argument.topology())),
        }
    }

    fn tests(&self, argument: &Argument) -> PathBuf {
        let path = argument.topology();
        path.with_extension(TESTS)
            .with_added_extension(path.extension().unwrap_or("yaml".as_ref()))
    }
}
