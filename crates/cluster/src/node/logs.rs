//! What workers write, dated, in a file for each. A file that has grown large makes way for a new one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use super::Local;
use crate::Error;
use crate::model::Log;
use crate::records::check_name;

const FILE_BYTES: u64 = 32 << 20;
/// The most that is read of a file at once, and that counts as one line.
const TAIL_BYTES: u64 = 1 << 20;
const LINE_BYTES: u64 = 64 << 10;
const LAST_WORDS_CHARS: usize = 500;

pub(super) struct LogFile(PathBuf);

impl Local {
    pub(super) fn log_of(&self, topology: &str, worker: usize) -> LogFile {
        LogFile(self.log_directory(topology).join(format!("{worker}.log")))
    }

    /// The last `lines` of each worker that has run here, or all that follows an earlier end.
    pub(crate) fn logs(
        &self,
        topology: &str,
        lines: usize,
        after: &BTreeMap<usize, u64>,
    ) -> Result<Vec<Log>, Error> {
        check_name("topology", topology)?;
        let files = fs::read_dir(self.log_directory(topology))
            .into_iter()
            .flatten()
            .flatten();
        let mut workers = Vec::from_iter(files.filter_map(|file| {
            file.file_name()
                .to_str()?
                .strip_suffix(".log")?
                .parse()
                .ok()
        }));
        workers.sort_unstable();
        let read = |worker| {
            let file = self.log_of(topology, worker);
            let (text, end) = file
                .tail(lines, after.get(&worker).copied())
                .map_err(Error::at(file.0.display()))?;
            Ok(Log {
                node: self.name.clone(),
                worker,
                text,
                end,
            })
        };
        workers.into_iter().map(read).collect()
    }

    fn log_directory(&self, topology: &str) -> PathBuf {
        self.settings.data.join("logs").join(topology)
    }
}

impl LogFile {
    /// Reads a process's output to its end, on a full disk too, and returns its last line.
    pub(super) fn record(&self, output: impl Read) -> String {
        let (mut output, mut file) = (BufReader::with_capacity(LINE_BYTES as usize, output), None);
        let (mut lines, mut last) = (Vec::new(), String::new());
        while output
            .by_ref()
            .take(LINE_BYTES)
            .read_until(b'\n', &mut lines)
            .is_ok_and(|len| len > 0)
        {
            lines.extend((lines.last() != Some(&b'\n')).then_some(b'\n'));
            if !output.buffer().contains(&b'\n') || lines.len() as u64 >= LINE_BYTES {
                let text = String::from_utf8_lossy(&lines);
                let now = humantime::format_rfc3339_millis(SystemTime::now());
                let dated = String::from_iter(text.lines().map(|line| format!("{now} {line}\n")));
                // A panic ends with advice on backtraces.
                let line = text
                    .lines()
                    .rfind(|line| !line.trim().is_empty() && !line.contains("RUST_BACKTRACE"));
                last = line.map_or(last, |line| line.chars().take(LAST_WORDS_CHARS).collect());
                file = self.append(file, dated.as_bytes()).ok();
                lines.clear();
            }
        }
        last
    }

    fn append(&self, file: Option<File>, lines: &[u8]) -> io::Result<File> {
        let open = || {
            fs::create_dir_all(self.0.with_file_name(""))?;
            File::options().create(true).append(true).open(&self.0)
        };
        let mut file = file.map_or_else(open, Ok)?;
        if file.metadata()?.len() >= FILE_BYTES {
            fs::rename(&self.0, self.0.with_added_extension("old"))?;
            file = open()?;
        }
        file.write_all(lines).map(|()| file)
    }

    fn tail(&self, lines: usize, after: Option<u64>) -> io::Result<(String, u64)> {
        let (mut file, mut bytes) = (File::open(&self.0)?, Vec::new());
        let len = file.metadata()?.len();
        let start = match after {
            None => len.saturating_sub(TAIL_BYTES),
            // A file that is shorter than it was is a new one.
            Some(end) => Some(end).filter(|&end| end <= len).unwrap_or(0),
        };
        file.seek(SeekFrom::Start(start))?;
        file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
        bytes.truncate(
            bytes
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |at| at + 1),
        );
        let text = String::from_utf8_lossy(&bytes);
        let all = Vec::from_iter(text.split_inclusive('\n'));
        let skipped = if after.is_some() {
            0
        } else {
            all.len().saturating_sub(lines).max(usize::from(start > 0))
        };
        Ok((
            all.get(skipped..).unwrap_or_default().concat(),
            start + bytes.len() as u64,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn undated(text: &str) -> Vec<&str> {
        text.lines()
            .map(|line| line.split_once("Z ").unwrap().1)
            .collect()
    }

    #[test]
    fn a_log_gives_its_last_lines_and_then_what_follows() {
        let directory = tempfile::tempdir().unwrap();
        let log = LogFile(directory.path().join("topology/0.log"));
        assert_eq!(log.record(&b"one\ntwo\nthr\xffe"[..]), "thr\u{fffd}e");
        let (text, end) = log.tail(2, None).unwrap();
        assert_eq!(undated(&text), ["two", "thr\u{fffd}e"]);
        log.record(&b"four\n"[..]);
        assert_eq!(undated(&log.tail(0, Some(end)).unwrap().0), ["four"]);
    }
}
