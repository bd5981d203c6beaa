//! Apache Storm with Flux, the libraries that shell components are written with, and the linters
//! for those. Nothing here stays running.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::machine::{download_jars, need};

const VERSION: &str = "2.8.3";
const PYTHON_PACKAGES: [&str; 5] = [
    "pystorm==3.1.4",
    "streamparse==5.0.1",
    "simplejson==4.3.0",
    "ruff==0.17.8",
    "mypy==2.5.0",
];
const PROJECT: &str = include_str!("storm/pom.xml");
const RUNNER: &str = include_str!("storm/RunFlux.java");
const LOGGING: &str = "appender.out.type = Console\nappender.out.name = out\n\
    rootLogger.level = warn\nrootLogger.appenderRef.out.ref = out\n";

fn programs() -> PathBuf {
    crate::root().join(format!("programs/storm-{VERSION}"))
}

/// What an installation was made from. It is written last.
fn recipe() -> String {
    format!("{PYTHON_PACKAGES:?}\n{PROJECT}{LOGGING}{RUNNER}")
}

fn is_installed() -> bool {
    std::fs::read_to_string(programs().join("recipe")).is_ok_and(|found| found == recipe())
}

/// Installs what is missing.
pub fn install() -> Result<()> {
    if is_installed() {
        return Ok(());
    }
    let shell = &Shell::new()?;
    shell.change_dir(shell.create_dir(programs())?);
    for (program, toolchain) in [
        ("javac", "Java 25"),
        ("node", "Node.js 26"),
        ("python3", "Python 3.15"),
    ] {
        need(shell, program, toolchain)?;
    }
    cmd!(shell, "python3 -m venv python").run()?;
    let pip = program("pip");
    cmd!(shell, "{pip} install --quiet {PYTHON_PACKAGES...}").run()?;
    shell.remove_path("jars")?;
    download_jars(
        shell,
        &PROJECT.replace("STORM_VERSION", VERSION),
        &programs(),
    )?;
    // Flux's parent project is not published, and later versions of this plugin insist on it.
    let copy = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy";
    let artifact = format!("-Dartifact=org.apache.storm:flux-core:{VERSION}");
    cmd!(
        shell,
        "mvn --batch-mode --quiet {copy} {artifact} -DoutputDirectory=."
    )
    .run()?;
    for jar in [
        "flux-core",
        "jars/multilang-python",
        "jars/multilang-javascript",
    ] {
        cmd!(shell, "jar xf {jar}-{VERSION}.jar resources").run()?;
    }
    shell.write_file("runner/log4j2.properties", LOGGING)?;
    shell.write_file("runner/RunFlux.java", RUNNER)?;
    let checks = ["-Xlint:all,-path,-try", "-Werror", "-proc:none"];
    cmd!(
        shell,
        "javac {checks...} -cp 'jars/*:*' runner/RunFlux.java"
    )
    .run()?;
    Ok(shell.write_file("recipe", recipe())?)
}

/// For a test, which must fail and not skip if something is missing.
#[track_caller]
pub fn require() {
    assert!(
        is_installed(),
        "Storm and its libraries are not installed: run `cargo xtask services`"
    );
}

/// A program of the Python environment.
pub fn program(name: &str) -> PathBuf {
    programs().join("python/bin").join(name)
}

/// Has `storm.py`, `storm.js` and Flux's sample components.
pub fn resources() -> PathBuf {
    programs().join("resources")
}

/// The variables with which `python` and `node` find the libraries.
pub fn environment() -> [(&'static str, OsString); 4] {
    let mut path = programs().join("python/bin:").into_os_string();
    path.extend(std::env::var_os("PATH"));
    [
        ("PATH", path),
        ("PYTHONPATH", resources().into()),
        ("NODE_PATH", resources().into()),
        ("PYTHONDONTWRITEBYTECODE", "1".into()),
    ]
}

/// A local Storm cluster. Dropping it ends it.
pub struct Cluster(Child);

impl Cluster {
    /// Runs Flux files of `directory`, with the `resources` there. Its log is `storm.log` there.
    pub fn start(directory: &Path, files: &[&str], java_options: &[&str]) -> Result<Self> {
        require();
        let shell = Shell::new()?;
        shell.change_dir(directory);
        shell.copy_file(
            programs().join(format!("flux-core-{VERSION}.jar")),
            "topology.jar",
        )?;
        cmd!(shell, "jar -u0f topology.jar resources")
            .quiet()
            .run()?;
        let class_path = [
            directory.join("topology.jar"),
            programs().join("runner"),
            programs().join("jars/*"),
        ];
        let log = std::fs::File::create(directory.join("storm.log"))?;
        let mut java = Command::new("java");
        java.args(java_options)
            .arg(format!("-Djava.io.tmpdir={}", directory.display()))
            .arg("-cp")
            .arg(std::env::join_paths::<_, PathBuf>(class_path)?)
            .arg("RunFlux")
            .args(files);
        java.current_dir(directory).envs(environment());
        java.stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log);
        Ok(Self(java.spawn()?))
    }

    /// As `storm kill NAME -w SECONDS`.
    pub fn kill(&mut self, topology: &str, seconds: u32) -> Result<()> {
        let input = self.0.stdin.as_mut().expect("it is piped");
        Ok(writeln!(input, "{topology} {seconds}")?)
    }

    /// Of the JVM.
    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    /// Whether it has ended by itself, as it does when a component fails.
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // This closes its standard input. Its children end when their own does.
        let _ = self.0.wait();
    }
}
