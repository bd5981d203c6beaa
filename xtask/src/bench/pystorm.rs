//! One Flux file of pystorm components, on either engine. The components time themselves.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rainband_services::storm;
use xshell::Shell;

use super::job::{Engine, Job};
use super::program::Program;
use super::samples::Sample;

/// Storm's rate stops rising after this, as its compiler vies with the children.
const STORM_WARM_UP: Duration = Duration::from_secs(20);
const WARM_UP: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(120);
/// The components note their progress at each multiple of this.
const WORDS_A_NOTE: f64 = 1000.0;

enum Running {
    Rainband(Child),
    Storm(storm::Cluster),
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Self::Rainband(child) = self {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub fn measure(shell: &Shell, job: Job, window: Duration) -> Result<Sample> {
    storm::install()?;
    let scratch = shell.create_temp_dir()?;
    let (directory, source) = (scratch.path(), Path::new(job.arguments));
    let progress = shell.create_dir(directory.join("progress"))?;
    let flux = shell
        .read_file(source)?
        .replace("PROGRESS", &progress.to_string_lossy());
    shell.write_file(directory.join("flux.yaml"), flux)?;
    let resources = shell.create_dir(directory.join("resources"))?;
    shell.copy_file(source.with_file_name("resources/word_count.py"), resources)?;

    let (running, warm_up) = if job.engine == Engine::Storm {
        let options = format!(
            "@{}",
            shell
                .current_dir()
                .join("bench/jvm/storm/jvm.options")
                .display()
        );
        let cluster = storm::Cluster::start(directory, &["flux.yaml"], &[&options])?;
        (Running::Storm(cluster), STORM_WARM_UP)
    } else {
        let mut command = Command::new(Program::Command.path(shell));
        command
            .args(["run", "flux.yaml"])
            .current_dir(directory)
            .envs(storm::environment());
        (
            Running::Rainband(
                command
                    .stderr(File::create(directory.join("log"))?)
                    .spawn()?,
            ),
            WARM_UP,
        )
    };
    let engine = match &running {
        Running::Rainband(child) => child.id(),
        Running::Storm(cluster) => cluster.pid(),
    };
    let started = Instant::now();
    while latest(&progress, "sentences")?.is_empty() {
        ensure!(started.elapsed() < PATIENCE, "no sentence was acked");
        std::thread::sleep(Duration::from_millis(100));
    }
    std::thread::sleep(warm_up);

    let look = || {
        anyhow::Ok((
            latest(&progress, "sentences")?[0],
            cpu_seconds(engine)?,
            Instant::now(),
        ))
    };
    let before = look()?;
    std::thread::sleep(window);
    let after = look()?;
    let peak_mib = peak_mib(engine)?;
    let counters = latest(&progress, "count")?;
    drop(running);
    let (acked, counted) = (
        after.0.1,
        counters
            .iter()
            .map(|note| note.1 + WORDS_A_NOTE)
            .sum::<f64>(),
    );
    // Only what is pending can be counted and not yet acked, unless there have been replays.
    ensure!(
        (acked..acked + 50_000.0).contains(&counted),
        "{acked} words were acked, and {counted} counted"
    );
    let [own, children] = [0, 1].map(|at| after.1[at] - before.1[at]);
    Ok(Sample {
        per_second: Some((acked - before.0.1) / (after.0.0 - before.0.0)),
        engine_percent: Some(100.0 * own / (own + children)),
        cores_used: Some((own + children) / (after.2 - before.2).as_secs_f64()),
        peak_mib,
        ..Sample::default()
    })
}

/// The last time and number of words that each task of a component has noted.
fn latest(progress: &Path, component: &str) -> Result<Vec<(f64, f64)>> {
    let mut notes = Vec::new();
    for file in progress.read_dir()? {
        let file = file?;
        let text = fs::read_to_string(file.path())?;
        let last = text.lines().last().and_then(|line| line.split_once(' '));
        if let Some((time, words)) =
            last.filter(|_| file.file_name().to_string_lossy().starts_with(component))
        {
            notes.push((time.parse()?, words.parse()?));
        }
    }
    Ok(notes)
}

/// Of a process, and of its children, in user and in system mode.
fn cpu_seconds(engine: u32) -> Result<[f64; 2]> {
    const TICKS_A_SECOND: f64 = 100.0;
    let (mut seconds, engine) = ([0.0; 2], engine.to_string());
    for process in fs::read_dir("/proc")? {
        let Ok(stat) = fs::read_to_string(process?.path().join("stat")) else {
            continue;
        };
        let Some((name, fields)) = stat.rsplit_once(") ") else {
            continue;
        };
        let fields = Vec::from_iter(fields.split(' '));
        let pids = [name.split(' ').next(), Some(fields[1])];
        if let Some(at) = pids.iter().position(|pid| *pid == Some(&engine)) {
            seconds[at] +=
                (fields[11].parse::<f64>()? + fields[12].parse::<f64>()?) / TICKS_A_SECOND;
        }
    }
    Ok(seconds)
}

pub fn peak_mib(engine: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{engine}/status"))?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak
        .context("the engine has ended")?
        .trim()
        .parse::<f64>()?
        / 1024.0)
}
