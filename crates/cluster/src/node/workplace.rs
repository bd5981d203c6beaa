//! The current directory of a topology's workers. It has copies of the package's files, beside what
//! the topology itself has written.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use walkdir::WalkDir;

use crate::model::Launch;

/// It holds the digest of the package that the copies are of.
const MARK: &str = ".package";

/// A copy has this time until something writes to it. From then on it is the topology's own.
fn untouched() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

/// Puts a package's files in the place of an earlier one's.
pub(super) fn furnish(directory: &Path, package: &Path, launch: &Launch) -> io::Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    if fs::read_to_string(directory.join(MARK)).is_ok_and(|digest| digest == launch.code) {
        return Ok(());
    }
    fs::create_dir_all(directory)?;
    for entry in WalkDir::new(directory).contents_first(true) {
        let entry = entry?;
        // Python would take its cache for that of a new file with the same time and size.
        let is_cache = entry
            .path()
            .parent()
            .is_some_and(|it| it.ends_with("__pycache__"));
        if entry.file_type().is_file() && (is_cache || entry.metadata()?.modified()? == untouched())
        {
            fs::remove_file(entry.path())?;
        }
    }
    for entry in WalkDir::new(package) {
        let entry = entry?;
        let name = entry.path().strip_prefix(package).expect("it is inside");
        let (copy, is_program) = (
            directory.join(name),
            !launch.is_file && name == Path::new(&launch.entry),
        );
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if !is_program && !copy.exists() {
            let next = directory.join(MARK).with_extension("next");
            fs::copy(entry.path(), &next)?;
            let file = File::open(&next)?;
            file.set_modified(untouched())
                .and_then(|()| file.sync_all())?;
            fs::rename(next, copy)?;
        }
    }
    fs::write(directory.join(MARK), &launch.code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_package_replaces_all_but_what_the_topology_has_written() {
        let [work, old, new] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        let furnish_with = |package: &Path, code: &str, names: &[&str]| {
            names
                .iter()
                .for_each(|name| fs::write(package.join(name), code).unwrap());
            furnish(
                work.path(),
                package,
                &Launch {
                    code: code.into(),
                    ..Launch::default()
                },
            )
            .unwrap();
        };
        let read = |name| fs::read_to_string(work.path().join(name)).ok();
        furnish_with(old.path(), "old", &["shop.db", "price.py", "gone.py"]);
        fs::write(work.path().join("shop.db"), "orders").unwrap();
        furnish_with(new.path(), "new", &["shop.db", "price.py"]);
        assert_eq!(
            ["shop.db", "price.py", "gone.py"].map(read),
            [Some("orders".into()), Some("new".into()), None]
        );
    }
}
