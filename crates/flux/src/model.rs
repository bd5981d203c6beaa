//! A Flux file as it is written.

use rainband_record::Datum;
use rainband_yaml::{Named, Placed};
use serde::Deserialize;
use serde::de::IgnoredAny;

/// Flux takes a key without a value for one that is not there.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct File {
    pub name: Option<String>,
    #[serde(default)]
    pub config: Named<Datum>,
    pub includes: List<Include>,
    pub components: List<Object>,
    pub spouts: List<Object>,
    pub bolts: List<Object>,
    pub streams: List<Stream>,
    pub worker_hooks: List<Object>,
    pub topology_source: Option<JavaClass>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Include {
    pub file: Placed<String>,
    #[serde(default)]
    pub resource: bool,
    #[serde(default, rename = "override")]
    pub overrides: bool,
}

/// A Java object: a spout, a bolt, or something that they refer to.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Object {
    pub id: Placed<String>,
    pub class_name: Placed<String>,
    pub constructor_args: List<Placed<Datum>>,
    pub config_methods: List<Method>,
    pub properties: List<Property>,
    pub factory: Option<Placed<String>>,
    pub parallelism: Option<Placed<usize>>,
    pub num_tasks: Option<Placed<i64>>,
    #[serde(default)]
    pub config: Named<Datum>,
    #[serde(rename = "factoryArgs")]
    _factory_args: Option<IgnoredAny>,
    pub on_heap_memory_load: Option<IgnoredAny>,
    pub off_heap_memory_load: Option<IgnoredAny>,
    pub cpu_load: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Method {
    pub name: Placed<String>,
    pub args: List<Datum>,
}

#[derive(Deserialize)]
pub(crate) struct Property {
    pub name: Placed<String>,
    #[serde(default)]
    pub value: Datum,
}

/// One that is refused whatever else is said of it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JavaClass {
    pub class_name: Placed<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Stream {
    #[serde(rename = "name")]
    _name: Option<IgnoredAny>,
    pub from: Placed<String>,
    pub to: Placed<String>,
    pub grouping: Grouping,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Grouping {
    #[serde(rename = "type")]
    pub kind: Placed<Kind>,
    pub stream_id: Option<Placed<String>>,
    pub args: List<Placed<String>>,
    pub custom_class: Option<JavaClass>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Kind {
    All,
    Custom,
    Direct,
    Shuffle,
    LocalOrShuffle,
    Fields,
    Global,
    None,
}

impl Grouping {
    pub(crate) fn stream(&self) -> &str {
        self.stream_id.as_ref().map_or("default", |name| name)
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &str> {
        self.args.iter().flatten().map(|field| field.as_str())
    }
}
