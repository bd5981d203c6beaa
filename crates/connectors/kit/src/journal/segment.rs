//! One file of a journal.
//!
//! It starts with the line `rainband journal VERSION IDENTITY CHECKSUM`. Each entry follows its offset
//! (8 bytes), length (4) and checksum (8), all little-endian. Offsets count these, but not the line.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rainband_core::sync_directory;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::receipt::Receipt;

const VERSION: &str = "1";
const FIRST_LINE_BYTES: u64 = 53;
const PREFIX_BYTES: usize = 20;

pub(super) struct Segment {
    path: PathBuf,
    file: File,
    /// The identity of its journal.
    pub journal: u64,
    /// The offset of its first entry.
    pub base: u64,
}

pub(super) fn path_of(directory: &Path, base: u64) -> PathBuf {
    directory.join(format!("{base:020}.log"))
}

/// Those of all the segments in a directory, in order.
pub(super) fn bases(directory: &Path) -> io::Result<Vec<u64>> {
    let mut bases = Vec::new();
    for entry in fs::read_dir(directory).map_err(in_file(directory))? {
        let name = entry.map_err(in_file(directory))?.file_name();
        let stem = name.to_str().and_then(|name| name.strip_suffix(".log"));
        bases.extend(stem.and_then(|stem| stem.parse::<u64>().ok()));
    }
    bases.sort_unstable();
    Ok(bases)
}

/// Puts the file's name in an error.
pub(super) fn in_file(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn invalid(path: &Path, problem: impl Display) -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        format!("{} {problem}", path.display()),
    )
}

fn first_line(journal: u64, base: u64) -> String {
    // With a wrong identity, every entry would look torn.
    let checksum = xxh3_64_with_seed(&base.to_le_bytes(), journal);
    format!("rainband journal {VERSION} {journal:016x} {checksum:016x}\n")
}

impl Segment {
    /// It gets its name only once its first line is durable.
    pub(super) fn create(directory: &Path, journal: u64, base: u64) -> io::Result<Self> {
        let (next, path) = (directory.join("next"), path_of(directory, base));
        let create = || {
            let mut file = File::create(&next)?;
            file.write_all(first_line(journal, base).as_bytes())?;
            file.sync_data()?;
            fs::rename(&next, &path)?;
            sync_directory(directory)
        };
        create().map_err(in_file(&path))?;
        Self::open(directory, base, true)
    }

    pub(super) fn open(directory: &Path, base: u64, writes: bool) -> io::Result<Self> {
        let path = path_of(directory, base);
        let opened = File::options().read(true).write(writes).open(&path);
        let (file, mut line) = (opened.map_err(in_file(&path))?, Vec::new());
        let read = (&file).take(FIRST_LINE_BYTES).read_to_end(&mut line);
        read.map_err(in_file(&path))?;
        let line = String::from_utf8_lossy(&line);
        let journal = match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["rainband", "journal", VERSION, journal, _] => u64::from_str_radix(journal, 16).ok(),
            ["rainband", "journal", version, ..] if version != VERSION => {
                let problem = format!("has version {version}, and this build reads {VERSION}");
                return Err(invalid(&path, problem));
            }
            _ => None,
        };
        match journal.filter(|&journal| line == first_line(journal, base)) {
            Some(journal) => Ok(Self {
                path,
                file,
                journal,
                base,
            }),
            None => Err(invalid(&path, "is damaged in its first line")),
        }
    }

    pub(super) fn containing(directory: &Path, offset: u64) -> io::Result<Self> {
        match bases(directory)?.into_iter().rfind(|&base| base <= offset) {
            Some(base) => Self::open(directory, base, false),
            None => Err(invalid(
                directory,
                format_args!("no longer holds offset {offset}"),
            )),
        }
    }

    /// The offset at which the file ends.
    pub(super) fn end(&self) -> io::Result<u64> {
        let length = self.file.metadata().map_err(in_file(&self.path))?.len();
        Ok(self.base + length.saturating_sub(FIRST_LINE_BYTES))
    }

    pub(super) fn check_precedes(&self, next_base: u64, journal: u64) -> io::Result<()> {
        let problem = match self.end()? {
            _ if self.journal != journal => "is of another journal than the last segment".into(),
            end if end == next_base => return Ok(()),
            end => format!("ends at offset {end}, and the next segment starts at {next_base}"),
        };
        Err(invalid(&self.path, problem))
    }

    /// Visits each whole entry. Returns the offset after them, and how many bytes follow that.
    pub(super) fn scan(&mut self, mut visit: impl FnMut(&[u8])) -> io::Result<(u64, usize)> {
        let bytes = self.bytes_at(self.base, self.end()? - self.base)?;
        let entry_at = |at: usize| self.entry_in(&bytes[at..], self.base + at as u64);
        let mut whole = 0;
        while let Some(entry) = entry_at(whole) {
            visit(entry);
            whole += PREFIX_BYTES + entry.len();
        }
        let end = self.base + whole as u64;
        match (whole..bytes.len()).any(|at| entry_at(at).is_some()) {
            true => Err(self.damage_at(end)),
            false => Ok((end, bytes.len() - whole)),
        }
    }

    /// Cuts off a torn entry, makes the rest durable, and returns the offset after it.
    pub(super) fn recover(&mut self, receipt: &Receipt) -> io::Result<u64> {
        let (end, torn) = self.scan(|_| {})?;
        if end < receipt.read()? {
            let problem = format!(
                "is damaged or cut short at byte {}, in a write that had finished; \
                 to go on without that, delete {}",
                self.place_of(end),
                receipt.path.display()
            );
            return Err(invalid(&self.path, problem));
        }
        if torn > 0 {
            let path = self.path.display();
            log::warn!("{path}: cutting off {torn} bytes of a write that did not finish");
        }
        self.cut(end).map(|()| end)
    }

    /// Returns the entry, and the offset after it.
    pub(super) fn read(&mut self, offset: u64) -> io::Result<(Vec<u8>, u64)> {
        let prefix = self.bytes_at(offset, PREFIX_BYTES as u64)?;
        let start = offset + PREFIX_BYTES as u64;
        let entry = self.bytes_at(start, length_in(&prefix).unwrap_or(0) as u64)?;
        let next = start + entry.len() as u64;
        match prefix == self.prefix_of(&entry, offset) {
            true => Ok((entry, next)),
            false => Err(self.damage_at(offset)),
        }
    }

    pub(super) fn uncache_before(&self, _offset: u64) {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{Advice, fadvise};
            _ = fadvise(
                &self.file,
                0,
                self.place_of(_offset).try_into().ok(),
                Advice::DontNeed,
            );
        }
    }

    /// Returns the offset after the entry, once that is durable.
    pub(super) fn write(&mut self, offset: u64, entry: &[u8]) -> io::Result<u64> {
        let write = |mut file: &File| {
            u32::try_from(entry.len()).map_err(|_| ErrorKind::FileTooLarge)?;
            file.seek(SeekFrom::Start(self.place_of(offset)))?;
            file.write_all(&self.prefix_of(entry, offset))?;
            file.write_all(entry)?;
            file.sync_data()
        };
        write(&self.file).map_err(in_file(&self.path))?;
        Ok(offset + (PREFIX_BYTES + entry.len()) as u64)
    }

    pub(super) fn cut(&mut self, offset: u64) -> io::Result<()> {
        let cut = self.file.set_len(self.place_of(offset));
        cut.and_then(|()| self.file.sync_data())
            .map_err(in_file(&self.path))
    }

    /// The entry at the start of these bytes, if it is whole.
    fn entry_in<'a>(&self, bytes: &'a [u8], offset: u64) -> Option<&'a [u8]> {
        let (prefix, rest) = bytes.split_at_checked(PREFIX_BYTES)?;
        let prefix = Some(prefix).filter(|prefix| prefix.starts_with(&offset.to_le_bytes()))?;
        let entry = rest.get(..length_in(prefix)?)?;
        (prefix == self.prefix_of(entry, offset)).then_some(entry)
    }

    fn prefix_of(&self, entry: &[u8], offset: u64) -> [u8; PREFIX_BYTES] {
        let mut prefix = [0; PREFIX_BYTES];
        prefix[..8].copy_from_slice(&offset.to_le_bytes());
        prefix[8..12].copy_from_slice(&(entry.len() as u32).to_le_bytes());
        // With the identity as its seed, no sender's bytes can pass for an entry.
        let checksum = xxh3_64_with_seed(entry, self.journal ^ offset);
        prefix[12..].copy_from_slice(&checksum.to_le_bytes());
        prefix
    }

    /// Fewer, if the file ends.
    fn bytes_at(&mut self, offset: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count.min(1 << 24) as usize);
        let sought = self.file.seek(SeekFrom::Start(self.place_of(offset)));
        let read = sought.and_then(|_| (&self.file).take(count).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(in_file(&self.path))
    }

    fn place_of(&self, offset: u64) -> u64 {
        FIRST_LINE_BYTES + offset - self.base
    }

    pub(super) fn damage_at(&self, offset: u64) -> io::Error {
        invalid(
            &self.path,
            format_args!("is damaged at byte {}", self.place_of(offset)),
        )
    }
}

fn length_in(prefix: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(prefix.get(8..12)?.try_into().ok()?) as usize)
}
