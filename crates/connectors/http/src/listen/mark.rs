//! Where a run without stored positions learns what is committed.
//!
//! It is not synced. Without it requests are read again, and none is lost.

use std::path::Path;
use std::{fs, io};

use xxhash_rust::xxh3::xxh3_64;

use super::inbox::Position;

fn checksum(json: &str) -> String {
    format!("{:016x}", xxh3_64(json.as_bytes()))
}

pub(super) fn write(path: &Path, position: &Position) -> io::Result<()> {
    let (next, json) = (
        path.with_extension("next"),
        serde_json::to_string(position)?,
    );
    fs::write(&next, format!("{json}\n{}", checksum(&json)))?;
    fs::rename(next, path)
}

pub(super) fn read(path: &Path) -> Option<Position> {
    let position = parse(&fs::read(path).ok()?);
    if position.is_none() {
        let path = path.display();
        log::warn!("{path} is damaged; a run with no state reads the whole journal again");
    }
    position
}

fn parse(bytes: &[u8]) -> Option<Position> {
    let text = str::from_utf8(bytes).ok()?;
    let json = match text.split_once('\n') {
        Some((json, sum)) => (sum == checksum(json)).then_some(json)?,
        // As it was first stored.
        None => text,
    };
    serde_json::from_str(json).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_changed_bit_gives_another_position() {
        let directory = tempfile::tempdir().unwrap();
        let (path, position) = (directory.path().join("mark"), Position::of_entry(7, 4096));
        write(&path, &position).unwrap();
        assert_eq!(read(&path), Some(position));
        let whole = fs::read(&path).unwrap();
        for bit in 0..8 * whole.len() {
            let mut changed = whole.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(parse(&changed), None, "bit {bit}");
        }
        let unchecked = br#"{"journal":7,"offset":4096,"request":0,"record":0}"#;
        assert_eq!(parse(unchecked), Some(position));
    }
}
