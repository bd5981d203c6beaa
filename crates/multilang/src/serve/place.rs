//! What Storm's handshake says, and where that puts this process in the topology.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use rainband_core::Topology;
use rainband_core::operate::{Form, Placement};
use serde::Deserialize;
use serde_json::Value;

use super::export::{TIMEOUT, stream_names};

/// Where dead letters go, if not under Storm's own directory.
const LETTERS: &str = "rainband.dead.letters.dir";

type ByName<T> = BTreeMap<String, T>;

#[derive(Deserialize)]
pub(super) struct Handshake {
    conf: Value,
    #[serde(rename = "pidDir")]
    pub pid_dir: PathBuf,
    context: Context,
}

#[derive(Deserialize)]
struct Context {
    taskid: i64,
    componentid: String,
    #[serde(rename = "task->component")]
    components: BTreeMap<i64, String>,
    #[serde(rename = "stream->outputfields")]
    outputs: ByName<Vec<String>>,
    #[serde(rename = "stream->target->grouping")]
    targets: ByName<ByName<Value>>,
    #[serde(rename = "source->stream->fields")]
    inputs: ByName<ByName<Vec<String>>>,
}

impl Context {
    fn tasks_of(&self, component: &str) -> Vec<i64> {
        self.components
            .iter()
            .filter(|(_, name)| *name == component)
            .map(|(&task, _)| task)
            .collect()
    }
}

impl Handshake {
    /// Storm deletes the directory that this runs in, so dead letters must go elsewhere.
    pub(super) fn configure(&self, topology: &Topology) -> Result<(), String> {
        if let Some(seconds @ 1..) = self.conf[TIMEOUT].as_u64() {
            topology.timeout(Duration::from_secs(seconds));
        }
        let path = |key: &str| self.conf[key].as_str().map(PathBuf::from);
        let directory = path(LETTERS).unwrap_or_else(|| {
            let home = path("storm.local.dir").filter(|home| home.is_absolute());
            home.unwrap_or_else(std::env::temp_dir)
                .join("rainband-dead-letters")
        });
        std::fs::create_dir_all(&directory)
            .map_err(|error| format!("{}: {error}; see `{LETTERS}`", directory.display()))?;
        let name = self.conf["topology.name"].as_str().unwrap_or("topology");
        let file = format!(
            "{name}-{}-{}.jsonl",
            self.context.componentid, self.context.taskid
        );
        topology.dead_letters(directory.join(file.replace('/', "-")));
        Ok(())
    }
}

pub(super) struct Place {
    pub placement: Placement,
    /// One for each of the placement's.
    pub outlets: Vec<Outlet>,
    /// By Storm's sender and stream.
    pub inputs: ByName<ByName<Input>>,
}

pub(super) struct Outlet {
    pub stream: String,
    pub fields: Vec<String>,
    pub form: Form,
    /// If it is read directly, Storm's numbers for its reader's tasks.
    pub tasks: Vec<i64>,
}

pub(super) struct Input {
    /// Its place among the bolt's.
    pub input: usize,
    pub fields: Vec<String>,
    pub form: Form,
}

impl Place {
    pub(super) fn find(
        topology: &Topology,
        component: Option<&str>,
        handshake: &Handshake,
    ) -> Result<Self, String> {
        let (apart, context) = (
            topology.apart().map_err(|error| error.to_string())?,
            &handshake.context,
        );
        let name = component.unwrap_or(&context.componentid);
        let piece = apart
            .pieces
            .iter()
            .position(|piece| piece.name == name)
            .ok_or_else(|| {
                let names = Vec::from_iter(apart.pieces.iter().map(|piece| piece.name.as_str()));
                format!(
                    "there is no component `{name}`; choose among `{}` with --component",
                    names.join("`, `")
                )
            })?;
        let own = context.tasks_of(&context.componentid);
        let task = own.iter().position(|&task| task == context.taskid);
        let mut placement = Placement {
            piece,
            task: task.ok_or("the handshake's task is not one of its component's")?,
            tasks: HashMap::new(),
            outlets: Vec::new(),
        };
        for name in context.components.values() {
            *placement.tasks.entry(name.clone()).or_default() += 1;
        }
        placement.tasks.insert(name.into(), own.len());

        let connections = Vec::from_iter(apart.connections.iter().zip(stream_names(&apart)));
        let mut outlets = Vec::new();
        for (at, (connection, stream)) in connections.iter().enumerate() {
            let Some(fields) = context
                .outputs
                .get(stream)
                .filter(|_| connection.from == piece)
            else {
                continue;
            };
            let mut targets = context.targets.get(stream).into_iter().flatten();
            let direct = targets.find(|(_, grouping)| grouping["type"] == "DIRECT");
            let tasks = direct
                .map(|(reader, _)| context.tasks_of(reader))
                .unwrap_or_default();
            if let Some(reader) = connection.to.filter(|_| !tasks.is_empty()) {
                placement
                    .tasks
                    .insert(apart.pieces[reader].name.clone(), tasks.len());
            }
            placement.outlets.push((at, !tasks.is_empty()));
            outlets.push(Outlet {
                stream: stream.clone(),
                fields: fields.clone(),
                form: connection.form,
                tasks,
            });
        }

        let own = Vec::from_iter(
            connections
                .iter()
                .filter(|(connection, _)| connection.to == Some(piece)),
        );
        let mut inputs = ByName::<ByName<_>>::new();
        for (sender, streams) in context
            .inputs
            .iter()
            .filter(|(sender, _)| !is_system(sender))
        {
            for (stream, fields) in streams {
                // In a Java topology the names may be any, and all counts as the first input.
                let is_it =
                    |(connection, name): &&(&rainband_core::operate::Connection, String)| {
                        apart.pieces[connection.from].name == *sender && name == stream
                    };
                let input = own.iter().position(is_it).unwrap_or(0);
                let form = own
                    .get(input)
                    .ok_or_else(|| format!("`{name}` is a spout, and Storm has it as a bolt"))?
                    .0
                    .form;
                inputs.entry(sender.clone()).or_default().insert(
                    stream.clone(),
                    Input {
                        input,
                        fields: fields.clone(),
                        form,
                    },
                );
            }
        }
        if inputs.is_empty() && !own.is_empty() {
            return Err(format!("`{name}` is a bolt, and Storm gives it no input"));
        }
        Ok(Self {
            placement,
            outlets,
            inputs,
        })
    }
}

pub(super) fn is_system(name: &str) -> bool {
    name.starts_with("__")
}
