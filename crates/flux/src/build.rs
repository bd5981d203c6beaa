//! Adds a Flux file's components to a topology, and joins them.

use std::collections::{BTreeSet, HashMap};

use rainband_core::{Bolt, BoltHandle, Failure, GroupedBy, NoKey, Stream, Task, Text, Topology};
use rainband_multilang::{ShellBolt, stream};
use rainband_record::{Datum, Record};
use rainband_yaml::{Mistake, unknown};

use crate::classes::{self, LOG_BOLT, SHELL_BOLT, SHELL_SPOUT};
use crate::component::Component;
use crate::in_file::InFile;
use crate::load::Flux;
use crate::model::{self, Grouping, Kind};

impl Flux {
    /// Adds its components and settings. What has no effect here is logged, once.
    pub fn add_to(&self, topology: &Topology) -> Result<(), Mistake> {
        self.refuse_java()?;
        self.config.apply_to_topology(topology)?;
        if let Some(name) = &self.name {
            // Storm allows names that would not do for a directory.
            let plain = name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
            topology.name(plain.trim_start_matches(['-', '_']));
        }
        let objects = self.spouts.iter().chain(&self.bolts);
        let mut components: Vec<_> = objects
            .map(|object| Component::read(self, object))
            .collect::<Result<_, _>>()?;
        for stream in &self.streams {
            self.introduce(stream, &mut components)?;
        }
        let meaningless = self.meaningless(&components);

        let (mut outputs, mut bolts) = (HashMap::new(), Vec::new());
        for (at, component) in components.into_iter().enumerate() {
            let (name, tasks) = (component.name(), component.tasks()?);
            let output = match component.shell {
                Some(shell) if at < self.spouts.len() => {
                    let (spout, most) =
                        (shell.spout(topology, name), component.config.max_pending()?);
                    *most
                        .into_iter()
                        .fold(spout, |spout, most| spout.max_pending(most))
                }
                Some(shell) => bolts
                    .push_mut(Reader::Shell(shell.bolt(topology, name), name))
                    .output(),
                None => bolts
                    .push_mut(Reader::Log(topology.bolt(name, LogBolt), name))
                    .output(),
            };
            outputs.insert(name, output.parallelism(tasks));
        }
        for bolt in bolts {
            match bolt {
                Reader::Shell(bolt, name) => self.connect(bolt, name, &outputs),
                Reader::Log(bolt, name) => self.connect(bolt, name, &outputs),
            }
        }
        if !meaningless.is_empty() {
            log::warn!(
                "these have no meaning here: {}",
                Vec::from_iter(meaningless).join(", ")
            );
        }
        for name in &self.unknown {
            log::warn!(
                "`${{{name}}}` has no value, and stays as it is; see --filter and --env-filter"
            );
        }
        Ok(())
    }

    /// Names all of them at once, so that the work of a port can be seen.
    fn refuse_java(&self) -> Result<(), Mistake> {
        let spouts = self
            .spouts
            .iter()
            .filter(|spout| *spout.class_name != SHELL_SPOUT);
        let bolts = self
            .bolts
            .iter()
            .filter(|bolt| ![SHELL_BOLT, LOG_BOLT].contains(&bolt.class_name.as_str()));
        let java = Vec::from_iter(spouts.chain(bolts));
        let Some(first) = java.first() else {
            return Ok(());
        };
        let lines = java.iter().map(|object| match object.class_name.as_str() {
            SHELL_SPOUT => format!("`{}` is a spout, among the bolts", *object.id),
            SHELL_BOLT | LOG_BOLT => format!("`{}` is a bolt, among the spouts", *object.id),
            class => format!("`{}`: {}", *object.id, classes::refusal(class)),
        });
        Err(first.mistake(first.class_name.place, Vec::from_iter(lines).join("\n")))
    }

    /// Checks a stream, and tells the components at its ends of it.
    fn introduce(
        &self,
        stream: &InFile<model::Stream>,
        components: &mut [Component],
    ) -> Result<(), Mistake> {
        let (grouping, name) = (&stream.grouping, stream.grouping.stream());
        let find = |what, id: &rainband_yaml::Placed<String>, first: usize| {
            let names = || components[first..].iter().map(Component::name);
            let found = names().position(|name| name == **id).map(|at| first + at);
            found.ok_or_else(|| stream.mistake(id.place, unknown(what, id, names())))
        };
        let (from, to) = (
            find("component", &stream.from, 0)?,
            find("bolt", &stream.to, self.spouts.len())?,
        );
        let outputs = components[from].outputs.clone();
        let Some(fields) = outputs.get(name) else {
            let place = grouping.stream_id.as_ref().unwrap_or(&stream.from).place;
            let problem = unknown("stream", name, outputs.keys());
            return Err(stream.mistake(place, format_args!("in `{}`, {problem}", *stream.from)));
        };
        let kind = &grouping.kind;
        match (kind.value, &grouping.custom_class, &grouping.args) {
            (Kind::Custom, Some(class), _) => {
                return Err(
                    stream.mistake(class.class_name.place, classes::refusal(&class.class_name))
                );
            }
            (Kind::Custom, ..) => {
                return Err(stream.mistake(kind.place, "a custom grouping cannot run here"));
            }
            (Kind::Fields, _, None) => {
                return Err(stream.mistake(kind.place, "it needs `args`: the fields to group by"));
            }
            (Kind::Fields, _, Some(key)) => {
                if let Some(field) = key.iter().find(|field| !fields.contains(field)) {
                    return Err(stream.mistake(field.place, unknown("field", field, fields)));
                }
            }
            _ => {}
        }
        for end in [from, to] {
            let shell = &mut components[end].shell;
            *shell = shell.take().map(|shell| {
                let shell = shell.describe_key([&stream.from, name, &stream.to], grouping.fields());
                // Storm tells a bolt of all its senders' streams, read or not.
                outputs.iter().fold(shell, |shell, (name, fields)| {
                    shell.input_fields_of(&stream.from, name, fields)
                })
            });
        }
        Ok(())
    }

    fn meaningless(&self, components: &[Component]) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for Component { object, config, .. } in components {
            let loads = [
                object.on_heap_memory_load.map(|_| "onHeapMemoryLoad"),
                object.off_heap_memory_load.map(|_| "offHeapMemoryLoad"),
                object.cpu_load.map(|_| "cpuLoad"),
            ];
            found.extend(
                config
                    .meaningless()
                    .chain(loads.into_iter().flatten())
                    .map(String::from),
            );
        }
        found.extend(
            self.objects
                .iter()
                .map(|object| format!("the Java object `{}`", *object.id)),
        );
        found
    }

    fn connect<'t, B>(
        &self,
        mut bolt: BoltHandle<'t, B>,
        name: &str,
        outputs: &HashMap<&str, Stream<'t, Record>>,
    ) where
        B: Bolt<In = Record, State: GroupedBy<NoKey> + GroupedBy<Datum>>,
    {
        for model::Stream { from, grouping, .. } in self
            .streams
            .iter()
            .map(|stream| &stream.item)
            .filter(|stream| *stream.to == name)
        {
            let input = outputs[from.as_str()].stream(stream(grouping.stream()));
            bolt = match grouping.kind.value {
                Kind::All => bolt.input(input.all()),
                Kind::Direct => bolt.input(input.direct()),
                Kind::Fields if grouping.fields().next().is_some() => {
                    bolt.input(input.fields_with(key(grouping)))
                }
                // Storm writes a global grouping as one by no fields.
                Kind::Global | Kind::Fields => bolt.input(input.global()),
                // Storm's `NONE` spreads evenly, which this engine's need not.
                Kind::Shuffle | Kind::None => bolt.input(input.shuffle()),
                Kind::LocalOrShuffle => bolt.input(input.local_or_shuffle()),
                Kind::Custom => unreachable!("it has been refused"),
            };
        }
    }
}

fn key(grouping: &Grouping) -> impl Fn(&Record) -> Datum + use<> {
    let fields = Vec::from_iter(grouping.fields().map(Text::from));
    let value =
        |record: &Record, name: &Text| record.field(name).map(Datum::to_key).unwrap_or_default();
    move |record| match &fields[..] {
        [only] => value(record, only),
        all => Datum::List(all.iter().map(|name| value(record, name)).collect()),
    }
}

enum Reader<'t, 'f> {
    Shell(BoltHandle<'t, ShellBolt>, &'f str),
    Log(BoltHandle<'t, LogBolt>, &'f str),
}

impl<'t> Reader<'t, '_> {
    fn output(&self) -> Stream<'t, Record> {
        match self {
            Self::Shell(bolt, _) => **bolt,
            Self::Log(bolt, _) => **bolt,
        }
    }
}

/// Flux's `LogInfoBolt`.
struct LogBolt;

impl Bolt for LogBolt {
    type In = Record;
    type Out = Record;
    type State = ();

    fn execute(&self, record: &Record, task: &mut Task<Self>) -> Result<(), Failure> {
        log::info!("`{}`: {record}", task.name());
        Ok(())
    }
}
