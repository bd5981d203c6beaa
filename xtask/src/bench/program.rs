//! Which program runs a job, and how it is built.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use super::job::{Engine, Input, Job, Load, Trial};
use super::{WORK_DIRECTORY, cluster, drpc};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    /// A package of the `bench` workspace.
    Rust {
        package: &'static str,
        system_allocator: bool,
    },
    /// `bench/connectors`, with this feature.
    Connectors(&'static str),
    /// `bench/cluster`: one program, and the other that it starts.
    Cluster,
    WebAnalytics,
    /// The `rainband` command.
    Command,
    /// The Python of an environment that has Bytewax.
    Bytewax,
    /// Says what the outputs of a query must add up to, and makes input.
    QueryModel,
    /// A module of `bench/jvm`.
    Jvm {
        module: &'static str,
    },
}

impl Program {
    pub fn of(job: Job) -> Self {
        let rust = |package| Self::Rust {
            package,
            system_allocator: job.uses_system_allocator(),
        };
        match job.engine {
            Engine::Rainband | Engine::ByHand if let Load::Connector(feature) = job.load => {
                Self::Connectors(feature)
            }
            Engine::Rainband if job.is_on_cluster() => Self::Cluster,
            Engine::Rainband if matches!(job.load, Load::Survey(Trial::Generated(_))) => {
                rust("rainband-survey")
            }
            Engine::Rainband | Engine::ByHand
                if matches!(job.load, Load::File(_) | Load::Survey(_)) =>
            {
                Self::Command
            }
            // Storm comes ready made.
            _ if job.load == Load::Pystorm => Self::Command,
            Engine::Storm if job.load == Load::Calls => Self::Jvm {
                module: "storm-drpc",
            },
            Engine::Bytewax => Self::Bytewax,
            Engine::Rainband if job.load == Load::Weblog => Self::WebAnalytics,
            Engine::Rainband | Engine::ByHand if matches!(job.load, Load::Events(_)) => {
                rust("rainband-queries")
            }
            Engine::Rainband | Engine::ByHand => rust("rainband-bench"),
            Engine::Timely => rust("timely-bench"),
            Engine::Storm => Self::Jvm { module: "storm" },
            Engine::Flink => Self::Jvm { module: "flink" },
            Engine::KafkaStreams => Self::Jvm {
                module: "kafka-streams",
            },
        }
    }

    /// The command that starts the job; a JVM keeps its temporary files in `scratch`.
    pub fn command<'a>(job: Job, shell: &'a Shell, scratch: &Path) -> Cmd<'a> {
        match job.load {
            Load::Connector(feature) => {
                let own = shell.cmd(Self::Connectors(feature).path(shell));
                own.args(job.arguments.split(' '))
                    .args(Self::peer_arguments(job, shell, scratch))
            }
            _ => Self::engine_command(job, shell, scratch),
        }
    }

    /// What a connector's program has to start, if the job is another engine's.
    fn peer_arguments(job: Job, shell: &Shell, scratch: &Path) -> Vec<OsString> {
        if !matches!(
            (job.load, Self::of(job)),
            (Load::Connector(_), Self::Jvm { .. })
        ) {
            return Vec::new();
        }
        let peer = Command::from(Self::engine_command(job, shell, scratch));
        let words = [peer.get_program()].into_iter().chain(peer.get_args());
        let option = |word| OsString::from_iter([OsStr::new("--peer="), word]);
        words.map(option).collect()
    }

    fn engine_command<'a>(job: Job, shell: &'a Shell, scratch: &Path) -> Cmd<'a> {
        let program = Self::of(job);
        let path = program.path(shell);
        let options = match job.load {
            Load::Survey(_) => "survey",
            _ if job.is_restart() => "restart",
            _ => "jvm",
        };
        let command = match program {
            Self::Jvm { module } => {
                let java = if job.is_on_cluster() {
                    cluster::isolated(shell, "java")
                } else {
                    shell.cmd("java")
                };
                java.arg(format!("@bench/jvm/{module}/{options}.options"))
                    .arg(format!("-Djava.io.tmpdir={}", scratch.display()))
                    .arg("-jar")
                    .arg(path)
            }
            _ => shell.cmd(path),
        };
        command.args(job.arguments.split(' '))
    }

    pub fn path(self, shell: &Shell) -> PathBuf {
        shell.current_dir().join(match self {
            Self::Rust {
                package,
                system_allocator,
            } => {
                let allocator = if system_allocator {
                    "system"
                } else {
                    "mimalloc"
                };
                format!("{WORK_DIRECTORY}/{package}-{allocator}")
            }
            Self::Connectors(feature) => format!("bench/target/release/{feature}"),
            Self::Cluster => "bench/target/release/cluster-bench".to_owned(),
            Self::WebAnalytics => "target/release/web-analytics".to_owned(),
            Self::Command => "target/release/rainband".to_owned(),
            Self::Bytewax => format!("{WORK_DIRECTORY}/bytewax/bin/python"),
            Self::QueryModel => "bench/target/release/query-model".to_owned(),
            Self::Jvm { module } => format!("bench/jvm/{module}/target/{module}-bench.jar"),
        })
    }

    /// With the features of all the `connectors`, their programs share one build of the engine.
    fn build(self, shell: &Shell, connectors: &[&str]) -> Result<()> {
        let cargo_build = cmd!(shell, "cargo build --release");
        let in_bench = [
            "--manifest-path",
            "bench/Cargo.toml",
            "--target-dir",
            "bench/target",
        ];
        match self {
            Self::Rust {
                package,
                system_allocator,
            } => {
                cargo_build
                    .args(in_bench)
                    .args(["--package", package])
                    .args(system_allocator.then_some("--no-default-features"))
                    .run()?;
                // The build for the other allocator writes to the same place.
                shell.copy_file(format!("bench/target/release/{package}"), self.path(shell))?;
            }
            Self::Connectors(feature) => {
                cargo_build
                    .args(in_bench)
                    .args(["--package", "rainband-connectors", "--bin", feature])
                    .args(["--features", &connectors.join(",")])
                    .run()?;
            }
            Self::WebAnalytics | Self::Command => {
                let package = if self == Self::Command {
                    "rainband-cli"
                } else {
                    "web-analytics"
                };
                cargo_build
                    .args(["--target-dir", "target", "--package", package])
                    .run()?;
            }
            Self::Bytewax => {
                let python = self.path(shell);
                // Bytewax has no build for a later Python.
                let home = shell.current_dir().join(WORK_DIRECTORY).join("bytewax");
                cmd!(
                    shell,
                    "micromamba create -y -q -p {home} -c conda-forge python=3.12 pip"
                )
                .run()?;
                cmd!(
                    shell,
                    "{python} -m pip install --quiet --requirement bench/bytewax/requirements.txt"
                )
                .run()?;
            }
            Self::QueryModel | Self::Cluster => {
                let package = if self == Self::Cluster {
                    "rainband-cluster-bench"
                } else {
                    "workloads"
                };
                cargo_build
                    .args(in_bench)
                    .args(["--package", package])
                    .run()?;
            }
            Self::Jvm { module } => {
                // Maven writes to standard output, which is kept for the table.
                let built = maven_package(shell).args(["--also-make", "--projects", module]);
                let status = Command::from(built).stdout(io::stderr()).status();
                ensure!(
                    status.context("cannot run mvn")?.success(),
                    "Maven could not build bench/jvm/{module}"
                );
            }
        }
        Ok(())
    }
}

pub fn build_all(shell: &Shell, jobs: &[Job]) -> Result<()> {
    let mut programs: BTreeSet<Program> = jobs.iter().copied().map(Program::of).collect();
    if jobs.iter().any(|job| {
        matches!(
            job.load,
            Load::Events(_) | Load::Survey(_) | Load::File(Input::Sentences)
        )
    }) {
        programs.insert(Program::QueryModel);
    }
    if jobs.iter().any(|job| job.load == Load::Calls) {
        programs.insert(drpc::CLIENT);
    }
    let mut connectors = Vec::new();
    for job in jobs {
        if let Load::Connector(feature) = job.load {
            connectors.push(feature);
            programs.insert(Program::Connectors(feature));
        }
    }
    connectors.dedup();
    programs
        .into_iter()
        .try_for_each(|program| program.build(shell, &connectors))
}

/// Compiles all the Java, with warnings as errors.
pub fn build_jvm_peers(shell: &Shell) -> Result<()> {
    Ok(maven_package(shell).run()?)
}

fn maven_package(shell: &Shell) -> Cmd<'_> {
    cmd!(
        shell,
        "mvn --batch-mode --quiet --file bench/jvm/pom.xml package"
    )
}
