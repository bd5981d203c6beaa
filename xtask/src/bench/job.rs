//! One engine under one load.

use std::fmt;

use rainband_services::Service;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Engine {
    Rainband,
    /// A plain loop, as a ceiling
    ByHand,
    Timely,
    Storm,
    Flink,
    KafkaStreams,
    Bytewax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Load {
    /// As fast as the engine goes.
    TopRate,
    /// Open loop, at half of Storm's median with the same arguments.
    HalfOfStormsRate { outputs_per_tuple: u32 },
    /// A single run, so many windows long, for figures that hardly vary.
    OnceFor { windows: u32 },
    /// The generated access log, to its end.
    Weblog,
    /// Whatever the arguments say, to its end.
    Finite,
    /// So many generated events, to their end, with the outputs checked against the model's.
    Events(Query),
    /// A case of `bench/connectors`, which needs this feature, to its end. It starts any JVM itself.
    Connector(&'static str),
    /// A file for the `rainband` command or its peer, timed from the program's start to its end.
    File(Input),
    /// A Flux file of pystorm components, as fast as they go.
    Pystorm,
    /// A function that is called over HTTP, one call after another. It is the last argument.
    Calls,
    /// On a real cluster, which the program starts. With more windows than one, a single run.
    Cluster { windows: u32 },
    /// A case of the survey, to its end.
    Survey(Trial),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trial {
    /// The program makes its events.
    Generated(Query),
    /// They are in so many files of JSON Lines, which Rainband reads with these steps of a topology file.
    Files {
        query: Query,
        files: u64,
        steps: &'static str,
    },
    /// The same from one file, in two workers.
    OnCluster { query: Query, steps: &'static str },
    /// A topology file writes them from one file to a store.
    Stored {
        query: Query,
        store: Store,
        write: Write,
    },
    /// A command of `rainband`, in a project whose state has so many keys.
    Command { keys: u64, proof: Proof },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    Sqlite,
    Postgres,
    Redis,
    MongoDb,
    Kafka,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Write {
    Insert,
    Upsert,
}

/// What shows that a command has done its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Proof {
    Prints(&'static str),
    PrintsEachKey,
    /// This state directory has all the keys afterwards.
    Leaves(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// W1's, many times over.
    Sentences,
    Weblog,
    /// One line of an access log.
    OneLine,
}

/// What the model is asked. An engine may have several ways to answer it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub arguments: &'static str,
    pub events: u64,
}

/// What a job finds in its `--state` directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Empty,
    /// What the engine left when run with these arguments, once for the whole series.
    LeftBy(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Job {
    pub engine: Engine,
    pub arguments: &'static str,
    pub load: Load,
    pub state: Option<State>,
}

impl Engine {
    pub const fn runs(self, arguments: &'static str) -> Job {
        Job {
            engine: self,
            arguments,
            load: Load::TopRate,
            state: None,
        }
    }
}

impl Query {
    pub const fn on(self, engine: Engine) -> Job {
        engine
            .runs(self.arguments)
            .under(Load::Events(self))
            .with(State::Empty)
    }

    pub fn events_argument(self) -> String {
        format!("--events={}", self.events)
    }
}

impl Job {
    pub const fn under(self, load: Load) -> Self {
        Self { load, ..self }
    }

    pub const fn with(self, state: State) -> Self {
        Self {
            state: Some(state),
            ..self
        }
    }

    /// The job whose result sets this one's rate.
    pub fn prerequisite(self) -> Option<Self> {
        matches!(self.load, Load::HalfOfStormsRate { .. })
            .then(|| Engine::Storm.runs(self.arguments))
    }

    /// Plain `String`s are measured with the allocator that a user gets without asking.
    pub fn uses_system_allocator(self) -> bool {
        self.arguments.contains("--strings")
    }

    pub fn runs_once(self) -> bool {
        matches!(
            self.load,
            Load::OnceFor { .. } | Load::Cluster { windows: 2.. }
        )
    }

    pub fn is_on_cluster(self) -> bool {
        matches!(self.load, Load::Cluster { .. })
    }

    /// Whether the survey's store is this server.
    pub fn needs(self, service: &Service) -> bool {
        matches!(self.load, Load::Survey(Trial::Stored { store, .. })
            if format!("{store:?}").eq_ignore_ascii_case(service.name))
    }

    pub fn is_restart(self) -> bool {
        matches!(self.state, Some(State::LeftBy(_)))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Rainband => "Rainband",
            Self::ByHand => "by hand",
            Self::Timely => "timely",
            Self::Storm => "Storm",
            Self::Flink => "Flink",
            Self::KafkaStreams => "Kafka Streams",
            Self::Bytewax => "Bytewax",
        })
    }
}

impl fmt::Display for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.engine, self.arguments)?;
        match self.load {
            Load::HalfOfStormsRate { .. } => write!(formatter, " at half of Storm's rate"),
            Load::OnceFor {
                windows: windows @ 2..,
            } => write!(formatter, " for {windows} windows"),
            Load::Survey(Trial::Files { files, .. }) => write!(formatter, " in {files} files"),
            Load::Survey(Trial::OnCluster { .. }) => write!(formatter, " on a cluster"),
            Load::Survey(Trial::Stored { store, write, .. }) => {
                write!(formatter, ", {write:?} in {store:?}")
            }
            Load::Survey(Trial::Command { keys, .. }) => write!(formatter, " with {keys} keys"),
            _ => Ok(()),
        }
    }
}
