//! Reads files through the public API, with options as on the command line.

mod csv;
mod files;
mod gpx;
mod nmea;
mod real;
mod times;

use std::path::Path;

use clap::Parser;
use fleet_protocols::{Fix, Millis, Position};
use fleet_tracks::Options;

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

#[derive(Debug)]
struct Track {
    fixes: Vec<Fix>,
    notes: Vec<String>,
}

impl Track {
    fn times(&self) -> Vec<Millis> {
        self.fixes.iter().map(|fix| fix.time).collect()
    }
}

fn read_path(path: &Path, options: &[&str]) -> Result<Track, String> {
    let arguments = Arguments::try_parse_from(["import"].iter().chain(options));
    let options = arguments.map_err(|error| error.to_string())?.options;
    let mut fixes = Vec::new();
    let summary = fleet_tracks::read(path, &options, |fix| fixes.push(fix));
    let summary = summary.map_err(|error| error.to_string())?;
    assert_eq!(summary.fixes, fixes.len() as u64);
    Ok(Track {
        fixes,
        notes: summary.notes,
    })
}

fn read(name: &str, content: impl AsRef<[u8]>, options: &[&str]) -> Result<Track, String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(name);
    std::fs::write(&path, content).unwrap();
    read_path(&path, options)
}

#[track_caller]
fn assert_refused(outcome: Result<Track, String>, parts: &[&str]) {
    let message = outcome.unwrap_err();
    for part in parts {
        assert!(message.contains(part), "{message:?} lacks {part:?}");
    }
}

fn at(time: &str) -> Millis {
    time.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

fn place(lat: f64, lon: f64) -> Option<Position> {
    Position::from_degrees(lat, lon)
}
