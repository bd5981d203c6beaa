//! A topology's code and resources, as a tar file that is named by its digest.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aws_lc_rs::digest::{Context, SHA256};
use parking_lot::Mutex;
use walkdir::{DirEntry, WalkDir};

use crate::Error;
use crate::store::{Content, Store, code_key};

/// The size of the largest package.
pub const MOST_PACKAGE_BYTES: u64 = 2 << 30;

/// What runs leave behind in a project.
const LEFT_OUT: [&str; 3] = ["rainband-state", "dead-letters.jsonl", "__pycache__"];

/// Makes a package of files and directories, each under a name at its top. The same files give the
/// same bytes. Hidden files, and what local runs have left, are not taken from directories. Files
/// that are too large together are refused before any is read.
pub fn pack(entries: &[(String, PathBuf)]) -> io::Result<Vec<u8>> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !LEFT_OUT.contains(&&*name)
    };
    let (mut files, mut bytes) = (Vec::new(), 0);
    for (name, top) in entries {
        let all = WalkDir::new(top).follow_links(true).sort_by_file_name();
        for entry in all.into_iter().filter_entry(is_wanted) {
            let path = entry?.into_path();
            bytes += path.metadata()?.len();
            let inside = Path::new(name)
                .iter()
                .chain(path.strip_prefix(top).expect("it is inside"));
            files.push((PathBuf::from_iter(inside), path));
        }
    }
    if bytes >= MOST_PACKAGE_BYTES {
        return Err(io::Error::other(format!(
            "it is over {} GiB; send a release build, and no large data",
            MOST_PACKAGE_BYTES >> 30
        )));
    }
    let mut package = tar::Builder::new(Vec::new());
    package.mode(tar::HeaderMode::Deterministic);
    package.sparse(false);
    for (inside, path) in files {
        package.append_path_with_name(path, inside)?;
    }
    package.into_inner()
}

/// The packages that one node has unpacked.
pub(crate) struct Shelf {
    directory: PathBuf,
    store: Arc<dyn Store>,
    /// Held for a download, so that several workers of a topology cause one.
    fetching: Mutex<()>,
}

impl Shelf {
    pub(crate) fn new(directory: PathBuf, store: Arc<dyn Store>) -> io::Result<Self> {
        fs::create_dir_all(&directory)?;
        Ok(Self {
            directory,
            store,
            fetching: Mutex::default(),
        })
    }

    /// Puts a package into the store, and returns its digest.
    pub(crate) fn add(&self, package: impl Read) -> Result<String, Error> {
        let (mut file, digest) = self
            .spool(package.take(MOST_PACKAGE_BYTES + 1))
            .map_err(Error::at("cannot take the package"))?;
        if file
            .metadata()
            .is_ok_and(|it| it.len() > MOST_PACKAGE_BYTES)
        {
            return Err(Error::Invalid(format!(
                "a package can have {} GiB at most",
                MOST_PACKAGE_BYTES >> 30
            )));
        }
        self.unpack(&file, &digest)
            .map_err(|error| Error::Invalid(format!("cannot unpack the package: {error}")))?;
        let stored = file
            .rewind()
            .and_then(|()| self.store.put(&code_key(&digest), Content::File(&file)));
        stored.map(|()| digest).map_err(Error::at(self.store.url()))
    }

    /// The directory of a package's files, which are fetched if they are not here.
    pub(crate) fn open(&self, digest: &str) -> Result<PathBuf, Error> {
        if digest.len() != 2 * SHA256.output_len
            || !digest.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            return Err(Error::Invalid(format!("`{digest}` is no package's digest")));
        }
        let (path, key) = (self.directory.join(digest), code_key(digest));
        let _turn = (!path.exists()).then(|| self.fetching.lock());
        if path.exists() {
            return Ok(path);
        }
        let lost = |how| {
            Error::Invalid(format!(
                "its code, `{key}`, is {how} in the store; `upgrade` it, or `kill` it"
            ))
        };
        match self
            .store
            .get(&key, None)
            .and_then(|package| self.spool(package))
        {
            Ok((file, found)) if found == digest => self
                .unpack(&file, digest)
                .map(|()| path)
                .map_err(Error::at("cannot unpack its code")),
            Ok(_) => Err(lost("damaged")),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(lost("missing")),
            Err(error) => Err(Error::at("cannot fetch its code")(error)),
        }
    }

    /// Removes what has been here for long, unless it `is_used`.
    pub(crate) fn tidy(&self, is_used: impl Fn(&str) -> bool) {
        const KEPT_FOR: std::time::Duration = std::time::Duration::from_secs(3600);
        for entry in fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten()
        {
            let age = entry
                .metadata()
                .and_then(|it| it.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age > Some(KEPT_FOR) && !is_used(&entry.file_name().to_string_lossy()) {
                _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    fn spool(&self, mut package: impl Read) -> io::Result<(File, String)> {
        let (mut file, mut digest) = (
            tempfile::tempfile_in(&self.directory)?,
            Context::new(&SHA256),
        );
        let mut buffer = vec![0; 256 << 10];
        while let len @ 1.. = package.read(&mut buffer)? {
            digest.update(&buffer[..len]);
            file.write_all(&buffer[..len])?;
        }
        file.rewind().map(|()| (file, hex::encode(digest.finish())))
    }

    fn unpack(&self, package: &File, digest: &str) -> io::Result<()> {
        let (path, unfinished) = (
            self.directory.join(digest),
            tempfile::tempdir_in(&self.directory)?,
        );
        if !path.exists() {
            tar::Archive::new(package).unpack(unfinished.path())?;
            // After a power cut, a package that is there must be whole.
            for entry in WalkDir::new(unfinished.path())
                .into_iter()
                .filter_entry(|it| !it.path_is_symlink())
            {
                File::open(entry?.path())?.sync_all()?;
            }
        }
        match fs::rename(unfinished.path(), &path) {
            Err(error) if !path.exists() => Err(error),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_are_too_large_together_are_refused_unread() {
        let project = tempfile::tempdir().unwrap();
        for name in ["a", "b"] {
            let sparse = File::create(project.path().join(name)).unwrap();
            sparse.set_len(MOST_PACKAGE_BYTES / 2 + 1).unwrap();
        }
        let refusal = pack(&[("data".into(), project.path().into())]).err();
        assert!(refusal.unwrap().to_string().contains("over 2 GiB"));
    }

    #[test]
    fn a_package_reaches_another_node_whole_or_is_refused() {
        let [project, store, first, second] = [(); 4].map(|()| tempfile::tempdir().unwrap());
        fs::create_dir(project.path().join("rainband-state")).unwrap();
        for name in ["price.py", ".env", "rainband-state/manifest"] {
            fs::write(project.path().join(name), name).unwrap();
        }
        let package = pack(&[("resources".into(), project.path().into())]).unwrap();

        let shared = crate::store::open(store.path().to_str().unwrap()).unwrap();
        let shelf =
            |data: &tempfile::TempDir| Shelf::new(data.path().into(), shared.clone()).unwrap();
        let digest = shelf(&first).add(&package[..]).unwrap();
        let resources = shelf(&second).open(&digest).unwrap().join("resources");
        assert_eq!(fs::read_dir(&resources).unwrap().count(), 1);
        assert_eq!(
            fs::read_to_string(resources.join("price.py")).unwrap(),
            "price.py"
        );

        fs::remove_dir_all(resources.parent().unwrap()).unwrap();
        fs::write(store.path().join(code_key(&digest)), "other").unwrap();
        assert!(
            shelf(&second)
                .open(&digest)
                .unwrap_err()
                .to_string()
                .contains("damaged")
        );
        assert!(matches!(
            shelf(&second).open("../code"),
            Err(Error::Invalid(_))
        ));
    }
}
