//! What the process holds, and whether that grows.

use std::fs;
use std::path::Path;

use crate::rig::Project;

/// The first is the warm-up, and the last is compared with the second.
const STRETCHES: usize = 5;

struct Gauge {
    name: &'static str,
    /// By how much its median may rise.
    slack: u64,
    read: fn(&Path, &Project) -> u64,
}

const GAUGES: [Gauge; 7] = [
    Gauge {
        name: "memory, KiB",
        slack: 4096,
        read: |process, _| status(process, "RssAnon:"),
    },
    Gauge {
        name: "threads",
        slack: 2,
        read: |process, _| status(process, "Threads:"),
    },
    Gauge {
        name: "descriptors",
        slack: 3,
        read: |process, _| entries(&process.join("fd")).count() as u64,
    },
    Gauge {
        name: "children",
        slack: 0,
        read: |process, _| children(process),
    },
    Gauge {
        name: "state, KiB",
        slack: 512,
        read: |_, project| kibibytes(&project.path("state"), "posts"),
    },
    Gauge {
        name: "journal, KiB",
        // Half a segment.
        slack: 8192,
        read: |_, project| kibibytes(&project.path("state/components/posts"), ""),
    },
    Gauge {
        name: "temporary files",
        slack: 0,
        read: |_, project| entries(&project.path("tmp")).count() as u64,
    },
];

#[derive(Default)]
pub struct Gauges([Vec<u64>; GAUGES.len()]);

impl Gauges {
    pub fn sample(&mut self, process: u32, project: &Project) {
        let process = Path::new("/proc").join(process.to_string());
        for (gauge, samples) in GAUGES.iter().zip(&mut self.0) {
            samples.push((gauge.read)(&process, project));
        }
    }

    /// Prints the median of each stretch and the peak, and returns the gauges that have grown.
    pub fn report(&self) -> Vec<&'static str> {
        let mut growing = Vec::new();
        for (gauge, samples) in GAUGES.iter().zip(&self.0) {
            let stretches = samples.rchunks_exact((samples.len() / STRETCHES).max(1));
            let medians = Vec::from_iter(stretches.rev().map(median));
            let peak = samples.iter().max().unwrap();
            println!("{:16} {medians:7?}, at most {peak}", gauge.name);
            if medians.last().copied() > medians.get(1).map(|early| early + gauge.slack) {
                growing.push(gauge.name);
            }
        }
        growing
    }
}

fn median(samples: &[u64]) -> u64 {
    *samples.to_vec().select_nth_unstable(samples.len() / 2).1
}

/// Zero if the process has gone.
fn status(process: &Path, name: &str) -> u64 {
    let status = fs::read_to_string(process.join("status")).unwrap_or_default();
    let value = status.lines().find_map(|line| line.strip_prefix(name));
    (value.and_then(|value| value.split_whitespace().next()?.parse().ok())).unwrap_or(0)
}

/// Those that have ended count until they are waited for.
fn children(process: &Path) -> u64 {
    let parent = status(process, "Pid:");
    let all = entries(Path::new("/proc"));
    all.filter(|entry| status(&entry.path(), "PPid:") == parent)
        .count() as u64
}

fn entries(directory: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten()
}

/// Each file counts as at least one, so that empty ones cannot pile up unseen.
fn kibibytes(directory: &Path, except: &str) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => kibibytes(&entry.path(), except),
        Ok(found) => found.len() / 1024 + 1,
        Err(_) => 0,
    };
    let counted = entries(directory).filter(|entry| entry.file_name() != except);
    counted.map(size).sum()
}
