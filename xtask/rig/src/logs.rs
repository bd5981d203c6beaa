use std::sync::{Mutex, Once};

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Log;

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        let line = format!("{} {}", record.level(), record.args());
        eprintln!("{line}");
        LINES.lock().unwrap().push(line);
    }

    fn flush(&self) {}
}

/// From now on, keeps each line of the log as `LEVEL message`, down to `INFO`.
pub fn capture_log() {
    static LISTEN: Once = Once::new();
    LISTEN.call_once(|| {
        log::set_logger(&Log).unwrap();
        log::set_max_level(log::LevelFilter::Info);
    });
}

/// What follows `start` in each line of the log that has it. Tests share the log, so those that
/// read it give their components names of their own.
pub fn logged(start: &str) -> Vec<String> {
    let lines = LINES.lock().unwrap();
    lines
        .iter()
        .filter_map(|line| Some(line.split_once(start)?.1.into()))
        .collect()
}
