//! What the constructor and the methods of Flux's two shell classes are told.

use std::collections::BTreeMap;

use rainband_multilang::Shell;
use rainband_record::Datum;
use rainband_yaml::{Mistake, Place, unknown};

use crate::classes;
use crate::config::{self, Config, text};
use crate::in_file::InFile;
use crate::load::Flux;
use crate::model::Object;

const METHODS: [&str; 5] = [
    "setDefaultStream",
    "setNamedStream",
    "addComponentConfig",
    "setEnv",
    "changeChildCWD",
];

pub(crate) struct Component<'f> {
    pub object: &'f InFile<Object>,
    /// `None` for the bolt that logs.
    pub shell: Option<Shell>,
    /// The fields of each of its streams.
    pub outputs: BTreeMap<String, Vec<String>>,
    pub config: Config,
    flux: &'f Flux,
    variables: Vec<(String, String)>,
    changes_directory: bool,
}

impl<'f> Component<'f> {
    pub(crate) fn read(flux: &'f Flux, object: &'f InFile<Object>) -> Result<Self, Mistake> {
        let mut component = Self {
            object,
            shell: None,
            outputs: BTreeMap::new(),
            config: flux.config.clone(),
            flux,
            variables: Vec::new(),
            changes_directory: true,
        };
        if *object.class_name != classes::LOG_BOLT {
            component.shell = Some(component.construct()?);
        }
        component.config.0.extend(object.settings(&object.config));
        if let Some(tasks) = object.num_tasks.as_ref().filter(|tasks| tasks.value > 0) {
            let tasks = object.setting(tasks.place, &tasks.value.into());
            component.config.0.insert(config::TASKS.into(), tasks);
        }
        if let Some(shell) = component.shell.take() {
            let shell = component.config.apply_to_shell(shell)?;
            let variables = component.variables.iter();
            component.shell =
                Some(variables.fold(shell, |shell, (name, value)| shell.env(name, value)));
        }
        Ok(component)
    }

    pub(crate) fn name(&self) -> &'f str {
        &self.object.id
    }

    pub(crate) fn tasks(&self) -> Result<usize, Mistake> {
        self.config.tasks(
            self.object
                .parallelism
                .as_ref()
                .map_or(1, |executors| executors.value),
        )
    }

    fn construct(&mut self) -> Result<Shell, Mistake> {
        let object = self.object;
        if let Some(factory) = &object.factory {
            return Err(object.mistake(factory.place, "a shell component has no factory"));
        }
        let (command, fields) = match object.constructor_args.as_deref() {
            Some([command]) => (command, None),
            Some([command, fields]) => (command, Some(fields)),
            _ => {
                let message = "`constructorArgs` must have the command as a list, and may then have a list of output fields";
                return Err(object.mistake(object.id.place, message));
            }
        };
        let command = self.words(command, command.place)?;
        if let Some(fields) = fields {
            self.outputs
                .insert("default".into(), self.words(fields, fields.place)?);
        }
        for property in object.properties.iter().flatten() {
            let (first, rest) = property.name.split_at_checked(1).unwrap_or_default();
            let setter = format!("set{}{rest}", first.to_uppercase());
            self.call(
                &setter,
                std::slice::from_ref(&property.value),
                property.name.place,
            )?;
        }
        for method in object.config_methods.iter().flatten() {
            self.call(
                &method.name,
                method.args.as_deref().unwrap_or_default(),
                method.name.place,
            )?;
        }
        let mut shell = Shell::new(command).never_reject();
        if self.changes_directory {
            shell = shell.directory(&self.flux.directory);
        }
        if let Some(name) = &self.flux.name {
            shell = shell.config(config::NAME, name.as_str());
        }
        Ok(self
            .outputs
            .iter()
            .fold(shell, |shell, (name, fields)| shell.stream(name, fields)))
    }

    fn call(&mut self, method: &str, args: &[Datum], place: Place) -> Result<(), Mistake> {
        args.iter()
            .try_for_each(|argument| self.refuse_reference(argument, place))?;
        match (method, args) {
            ("setDefaultStream", [fields]) => {
                self.outputs
                    .insert("default".into(), self.words(fields, place)?);
            }
            ("setNamedStream", [name, fields]) => {
                self.outputs.insert(text(name), self.words(fields, place)?);
            }
            ("addComponentConfig", [key, value]) => {
                self.config
                    .0
                    .insert(text(key), self.object.setting(place, value));
            }
            ("setEnv", [Datum::Map(variables)]) => {
                let variables = variables.fields().iter();
                self.variables = variables
                    .map(|(name, value)| (name.to_string(), text(value)))
                    .collect();
            }
            ("changeChildCWD", &[Datum::Bool(changes)]) => self.changes_directory = changes,
            _ if METHODS.contains(&method) => {
                let message =
                    format_args!("`{method}` does not take {}", Datum::from(args.to_vec()));
                return Err(self.object.mistake(place, message));
            }
            _ => {
                return Err(self
                    .object
                    .mistake(place, unknown("method", method, METHODS)));
            }
        }
        Ok(())
    }

    fn words(&self, list: &Datum, place: Place) -> Result<Vec<String>, Mistake> {
        self.refuse_reference(list, place)?;
        let is_word = |item: &Datum| !matches!(item, Datum::Null | Datum::List(_) | Datum::Map(_));
        match list {
            Datum::List(items) if items.iter().all(is_word) => Ok(items.iter().map(text).collect()),
            _ => Err(self.object.mistake(
                place,
                format_args!("this needs a list of strings, not {list}"),
            )),
        }
    }

    /// What an argument refers to is a Java object.
    fn refuse_reference(&self, argument: &Datum, place: Place) -> Result<(), Mistake> {
        let Datum::Map(argument) = argument else {
            return Ok(());
        };
        let id = match (argument.get("ref"), argument.get("reflist")) {
            (Some(id), _) => text(id),
            (_, Some(Datum::List(ids))) if !ids.is_empty() => text(&ids[0]),
            _ => return Ok(()),
        };
        let objects = &self.flux.objects;
        Err(match objects.iter().find(|object| *object.id == id) {
            Some(object) => self
                .object
                .mistake(place, classes::refusal(&object.class_name)),
            None => self.object.mistake(
                place,
                unknown("component", &id, objects.iter().map(|object| &*object.id)),
            ),
        })
    }
}
