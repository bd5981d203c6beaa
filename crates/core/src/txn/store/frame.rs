//! How every stored file starts: a line that says what it is, and then a checked head of JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::{Disk, StoreError};

pub(super) const VERSION: u32 = 1;
const LONGEST_LINE: u64 = 80;

pub(super) fn encode(kind: &str, head: &impl Serialize) -> Vec<u8> {
    let json = serde_json::to_string(head).expect("strings and numbers") + "\n";
    let (len, checksum) = (json.len(), xxh3_64(json.as_bytes()));
    format!("rainband {kind} {VERSION} {len} {checksum:016x}\n{json}").into_bytes()
}

/// A file's head, the offset after it, and the file's size.
pub(super) fn read<H: DeserializeOwned>(
    disk: &dyn Disk,
    name: &str,
    kind: &str,
) -> Result<(H, u64, u64), StoreError> {
    let damaged = |what: &str| StoreError::damaged(name, what);
    let size = disk.size(name).map_err(StoreError::at(name))?;
    let start = disk
        .read(name, 0, size.min(LONGEST_LINE) as usize)
        .map_err(StoreError::at(name))?;
    let start = String::from_utf8_lossy(&start);
    let line = start.split_once('\n').map_or("", |(line, _)| line);
    let fields = line
        .strip_prefix(&format!("rainband {kind} "))
        .unwrap_or_default();
    let mut numbers = fields
        .split(' ')
        .zip([10, 10, 16])
        .map(|(n, radix)| u64::from_str_radix(n, radix).ok());
    let mut number = || {
        numbers
            .next()
            .flatten()
            .ok_or_else(|| damaged("its first line is not Rainband's"))
    };
    match number()? {
        version if version == u64::from(VERSION) => {}
        version => {
            return Err(StoreError::Version {
                file: name.into(),
                version,
            });
        }
    }
    let (len, checksum, offset) = (number()?, number()?, line.len() as u64 + 1);
    if len > size - offset {
        return Err(damaged("it is cut short"));
    }
    let json = disk
        .read(name, offset, len as usize)
        .map_err(StoreError::at(name))?;
    if xxh3_64(&json) != checksum {
        return Err(damaged("its head does not match its checksum"));
    }
    let head = serde_json::from_slice(&json).map_err(|error| damaged(&error.to_string()))?;
    Ok((head, offset + len, size))
}
