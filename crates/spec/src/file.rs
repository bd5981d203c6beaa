//! Reads a topology file, and puts it on a topology.

use std::path::Path;

use rainband_core::{Guarantee, Topology, TopologyError};
use rainband_yaml::{Document, Mistake, Place};
use schemars::generate::SchemaSettings;

use crate::content::{Content, Promise};
use crate::syntax::configured;
use crate::{Secrets, wiring};

/// A topology file that has been read.
pub struct TopologyFile {
    document: Document,
    content: Content,
}

impl TopologyFile {
    /// Reads its YAML, and puts the environment's variables in.
    pub fn parse(document: Document) -> Result<Self, Mistake> {
        Ok(Self {
            content: document.parse()?,
            document,
        })
    }

    /// Puts its components and settings on a topology, and checks that.
    pub fn build(&self, topology: &Topology, secrets: Secrets) -> Result<(), Mistake> {
        configured!(topology.name(&self.default_name()), self.content =>
            name = |t, name| t.name(name),
            guarantee = |t, promise| t.guarantee(match promise {
                Promise::ExactlyOnce => Guarantee::ExactlyOnce,
                Promise::AtLeastOnce => Guarantee::AtLeastOnce,
                Promise::AtMostOnce => Guarantee::AtMostOnce,
            }),
            state = |t, directory| t.state(&**directory),
            dead_letters = |t, file| t.dead_letters(&**file),
            reject_limit = |t, share| t.reject_limit(**share),
            timeout = |t, timeout| t.timeout(**timeout),
        );
        let built = self
            .check_settings()
            .and_then(|()| wiring::build(&self.content, self.document.text(), topology, secrets));
        built.map_err(|mistake| self.document.locate(mistake))
    }

    /// The format's JSON Schema, for editors.
    pub fn schema() -> serde_json::Value {
        // Draft 7 is what editors' YAML support knows.
        SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Content>()
            .into()
    }

    /// Has the engine judge each setting alone, so that a mistake has its place.
    fn check_settings(&self) -> Result<(), Mistake> {
        let Content {
            name,
            guarantee,
            state,
            reject_limit,
            timeout,
            ..
        } = &self.content;
        let judge = |place: Place, trial: &Topology| match trial.validate() {
            Err(TopologyError::Setting(problem)) => Err(place.mistake(problem)),
            _ => Ok(()),
        };
        name.iter()
            .try_for_each(|it| judge(it.place, Topology::new().name(it)))?;
        reject_limit
            .iter()
            .try_for_each(|it| judge(it.place, Topology::new().reject_limit(**it)))?;
        timeout
            .iter()
            .try_for_each(|it| judge(it.place, Topology::new().timeout(**it)))?;
        match (state, guarantee) {
            (Some(state), Some(Promise::AtLeastOnce | Promise::AtMostOnce)) => {
                Err(state.mistake("state is kept in a directory only under exactly once"))
            }
            _ => Ok(()),
        }
    }

    fn default_name(&self) -> String {
        let stem = Path::new(self.document.name())
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let words = stem
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        match Vec::from_iter(words)
            .join("-")
            .trim_start_matches(['_', '-'])
        {
            "" => "topology".into(),
            name => name.into(),
        }
    }
}
