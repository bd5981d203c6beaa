//! Kafka: one KRaft node, from its jars. The user `rainband` logs in with a password, by PLAIN or
//! SCRAM. Its certificate is for the name `localhost`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::machine::{download_jars, need};
use crate::{Certificates, Service};

/// With neither a log-in nor TLS.
pub const ADDRESS: &str = "127.0.0.1:29092";
pub const WITH_PASSWORD: &str = "127.0.0.1:29093";
/// TLS, and the client must show a certificate.
pub const WITH_CERTIFICATE: &str = "localhost:29094";
pub const WITH_TLS_AND_PASSWORD: &str = "localhost:29095";
pub const USER: &str = "rainband";
pub const PASSWORD: &str = "only-for-tests";

pub const SERVICE: Service = Service {
    name: "kafka",
    port: 29092,
    start,
    kill,
};

const VERSION: &str = "4.4.0";
const PATIENCE: Duration = Duration::from_secs(120);
const JAVA_OPTIONS: &str = "-Xms256m -Xmx512m -XX:+UseSerialGC -XX:-UsePerfData";

/// The class path of the broker, which has the Java client too.
pub fn class_path() -> PathBuf {
    programs().join("jars/*")
}

pub fn make_topic(name: &str, partitions: u32) -> Result<()> {
    let source = include_str!("kafka/MakeTopic.java");
    run_client("MakeTopic.java", source, &[name, &partitions.to_string()])
}

/// All whose names start so.
pub(crate) fn remove_topics(prefix: &str) -> Result<()> {
    let source = include_str!("kafka/RemoveTopics.java");
    run_client("RemoveTopics.java", source, &[prefix])
}

fn run_client(file: &str, source: &str, arguments: &[&str]) -> Result<()> {
    let (shell, jars) = (SERVICE.shell()?, class_path());
    shell.write_file(file, source)?;
    let java = cmd!(shell, "java -XX:TieredStopAtLevel=1 -cp {jars}");
    java.args([file, ADDRESS]).args(arguments).output()?;
    Ok(())
}

fn programs() -> PathBuf {
    crate::root().join(format!("programs/kafka-{VERSION}"))
}

fn start(shell: &Shell) -> Result<()> {
    need(shell, "javac", "Java 25")?;
    if !programs().join("jars").exists() {
        download(shell)?;
    }
    if !shell.path_exists("data/meta.properties") {
        create(shell)?;
    }
    let (jars, options) = (class_path(), JAVA_OPTIONS.split(' '));
    let detach = r#"setsid "$@" </dev/null >log 2>&1 & echo $! >pid"#;
    shell.write_file("log", "")?;
    cmd!(
        shell,
        "sh -c {detach} sh java {options...} -cp {jars} kafka.Kafka server.properties"
    )
    .quiet()
    .run()?;
    wait_until(shell, || {
        let log = shell.read_file("log")?;
        ensure!(
            !log.contains("Exiting Kafka"),
            "it ended: see {}",
            shell.current_dir().join("log").display()
        );
        Ok(log.contains("Kafka Server started"))
    })
}

fn kill(shell: &Shell) -> Result<()> {
    let pid = shell.read_file("pid")?;
    let (pid, kill) = (pid.trim(), r#"kill -KILL "$0""#);
    cmd!(shell, "sh -c {kill} {pid}").quiet().run()?;
    wait_until(shell, || Ok(!SERVICE.is_up()))
}

fn wait_until(shell: &Shell, is_so: impl Fn() -> Result<bool>) -> Result<()> {
    let started = Instant::now();
    while !is_so()? {
        ensure!(
            started.elapsed() < PATIENCE,
            "it took too long: see {}",
            shell.current_dir().join("log").display()
        );
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

fn download(shell: &Shell) -> Result<()> {
    let project = include_str!("kafka/pom.xml").replace("KAFKA_VERSION", VERSION);
    download_jars(shell, &project, &programs())
}

fn create(shell: &Shell) -> Result<()> {
    Certificates::make(shell)?;
    shell.copy_file(Certificates::certificate("ca"), ".")?;
    let key = shell.read_file(Certificates::key("server"))?;
    let certificate = shell.read_file(Certificates::certificate("server"))?;
    shell.write_file("server.pem", key + &certificate)?;
    shell.write_file("server.properties", include_str!("kafka/server.properties"))?;
    let jars = class_path();
    let user = |bits| format!("--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]");
    cmd!(
        shell,
        "java -XX:TieredStopAtLevel=1 -cp {jars} kafka.tools.StorageTool format"
    )
    .args([
        "--config=server.properties",
        "--cluster-id=cmFpbmJhbmQtdGVzdHMtMQ",
    ])
    .args([256, 512].map(user))
    .output()?;
    Ok(())
}
