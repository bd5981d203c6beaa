//! The logs of nodes and workers.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

const LAST_LINES: usize = 25;

pub fn print(directory: &Path) {
    for log in logs(directory) {
        let text = read(&log);
        let lines = Vec::from_iter(text.lines());
        let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
        eprintln!("--- {}\n{}", log.display(), last.join("\n"));
    }
}

pub fn panics(directory: &Path) -> Vec<String> {
    let text = String::from_iter(logs(directory).iter().map(|log| read(log)));
    (text
        .lines()
        .filter(|line| line.contains("panicked at"))
        .map(String::from))
    .collect()
}

/// Appends the logs below a directory to a file.
pub fn keep_logs(directory: &Path, file: &Path) {
    let mut file = File::options()
        .create(true)
        .append(true)
        .open(file)
        .unwrap();
    for log in logs(directory) {
        writeln!(file, "--- {}\n{}", log.display(), read(&log)).unwrap();
    }
}

fn read(log: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(log).unwrap_or_default()).into_owned()
}

/// The servers' data has files that are named as logs, and are none.
fn logs(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(path) else {
        return Vec::from_iter(
            path.extension()
                .filter(|it| *it == "log")
                .map(|_| path.into()),
        );
    };
    let mut paths = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
    paths.retain(|path| !path.ends_with("s3") && !path.ends_with("zookeeper"));
    paths.sort();
    paths.iter().flat_map(|path| logs(path)).collect()
}
