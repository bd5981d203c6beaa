//! Reads a file, and merges those that it includes into it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rainband_yaml::{Document, Mistake};

use crate::config::Config;
use crate::filters::Values;
use crate::in_file::InFile;
use crate::model::{File, Include, Object, Stream};
use crate::{Filters, classes};

/// Whether this text is a Flux file, by the keys that only such a file has at its top.
pub fn is_flux(text: &str) -> bool {
    let keys = text
        .lines()
        .filter_map(|line| Some(line.split_once(':')?.0));
    keys.map(|key| key.trim_end().trim_matches(['"', '\'', '\u{feff}']))
        .any(|key| matches!(key, "spouts" | "bolts" | "includes" | "topologySource"))
}

/// A Flux file, with what it includes.
pub struct Flux {
    pub(crate) name: Option<String>,
    pub(crate) config: Config,
    pub(crate) objects: Vec<InFile<Object>>,
    pub(crate) spouts: Vec<InFile<Object>>,
    pub(crate) bolts: Vec<InFile<Object>>,
    pub(crate) streams: Vec<InFile<Stream>>,
    /// Where the commands run.
    pub(crate) directory: PathBuf,
    /// The names in `${...}` that have no value.
    pub(crate) unknown: BTreeSet<String>,
}

impl Flux {
    /// Reads the file at this path.
    pub fn load(path: &Path, filters: &Filters) -> Result<Self, Mistake> {
        let values = filters.read()?;
        let home = path
            .parent()
            .filter(|home| !home.is_empty())
            .unwrap_or(".".as_ref());
        let resources = home.join("resources");
        let mut flux = Self {
            name: None,
            config: Config(BTreeMap::new()),
            objects: Vec::new(),
            spouts: Vec::new(),
            bolts: Vec::new(),
            streams: Vec::new(),
            directory: if resources.is_dir() {
                resources
            } else {
                home.into()
            },
            unknown: BTreeSet::new(),
        };
        for include in flux.merge(path, &values, true)? {
            // As in Flux, what an included file includes is not read.
            let nested = flux.merge(&flux.find(&include, home)?, &values, include.overrides)?;
            for nested in nested {
                log::warn!(
                    "`{}` is left out, as includes go one level deep",
                    *nested.item.file
                );
            }
        }
        Ok(flux)
    }

    /// Storm looks in the current directory, or for a resource on the class path.
    fn find(&self, include: &InFile<Include>, home: &Path) -> Result<PathBuf, Mistake> {
        let name = &include.item.file;
        let places = match (include.resource, name.trim_start_matches('/')) {
            (true, name) => [home.join(name), self.directory.join(name)],
            (false, _) => [PathBuf::from(&**name), home.join(&**name)],
        };
        places
            .iter()
            .find(|path| path.is_file())
            .cloned()
            .ok_or_else(|| {
                let [first, second] = places.each_ref().map(|path| path.display());
                include.mistake(
                    name.place,
                    format_args!("there is no file {first}, nor {second}"),
                )
            })
    }

    /// Adds a file's content, and returns its includes.
    fn merge(
        &mut self,
        path: &Path,
        values: &Values,
        overrides: bool,
    ) -> Result<Vec<InFile<Include>>, Mistake> {
        let (text, unknown) = values.substitute(&Document::read(path)?)?;
        let document = Rc::new(Document::new(path.display().to_string(), text));
        let file = document.parse::<File>().map_err(|mut mistake| {
            if let Some(name) = unknown.first() {
                mistake.message +=
                    &format!(" (`${{{name}}}` has no value; see --filter and --env-filter)");
            }
            mistake
        })?;
        self.unknown.extend(unknown);
        let here = InFile {
            item: (),
            file: document,
        };
        let hooks = file
            .worker_hooks
            .iter()
            .flatten()
            .map(|hook| &hook.class_name);
        if let Some(class) = hooks
            .chain(file.topology_source.iter().map(|source| &source.class_name))
            .next()
        {
            return Err(here.mistake(class.place, classes::refusal(class)));
        }

        if file.name.is_some() && (overrides || self.name.is_none()) {
            self.name = file.name;
        }
        for (key, setting) in here.settings(&file.config) {
            if overrides || !self.config.0.contains_key(&key) {
                self.config.0.insert(key, setting);
            }
        }
        for (all, added) in [
            (&mut self.objects, file.components),
            (&mut self.spouts, file.spouts),
            (&mut self.bolts, file.bolts),
        ] {
            for object in each_in(&here, added) {
                match all.iter_mut().find(|other| *other.id == *object.id) {
                    Some(other) if Rc::ptr_eq(&other.file, &object.file) => {
                        let message = format_args!("two components have the id `{}`", *object.id);
                        return Err(object.mistake(object.id.place, message));
                    }
                    Some(other) if overrides => *other = object,
                    Some(_) => {}
                    None => all.push(object),
                }
            }
        }
        self.streams.extend(each_in(&here, file.streams));
        Ok(each_in(&here, file.includes).collect())
    }
}

fn each_in<T>(here: &InFile<()>, items: Option<Vec<T>>) -> impl Iterator<Item = InFile<T>> {
    items.into_iter().flatten().map(|item| InFile {
        item,
        file: here.file.clone(),
    })
}
