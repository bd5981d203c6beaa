//! A private directory that is being filled. Unless it is finished, it is emptied again.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

pub(super) struct Site {
    pub path: PathBuf,
    /// Its files and directories, by their paths within it.
    pub files: Vec<String>,
    directories: BTreeSet<PathBuf>,
}

/// Makes it if need be. It may be the root of a file system.
pub(super) fn require_empty(directory: &Path) -> Result<()> {
    let check = || {
        rainband::create_directory(directory)?;
        for entry in fs::read_dir(directory)? {
            let name = entry?.file_name();
            ensure!(
                name == "lost+found",
                "it has `{}`; give a new or empty directory",
                name.display()
            );
        }
        Ok(fs::set_permissions(
            directory,
            Permissions::from_mode(0o700),
        )?)
    };
    check().with_context(|| directory.display().to_string())
}

impl Site {
    pub(super) fn new(path: &Path) -> Result<Self> {
        require_empty(path)?;
        Ok(Self {
            path: path.into(),
            files: Vec::new(),
            directories: BTreeSet::new(),
        })
    }

    pub(super) fn create(&mut self, name: &str) -> io::Result<File> {
        if let Some((directory, _)) = name.rsplit_once('/') {
            let directory = self.path.join(directory);
            let mut builder = DirBuilder::new();
            builder.recursive(true).mode(0o700).create(&directory)?;
            self.directories.insert(directory);
        }
        let mut options = File::options();
        options.write(true).create_new(true).mode(0o600);
        let file = options.open(self.path.join(name))?;
        self.files.push(name.into());
        Ok(file)
    }

    /// The raw log's cleaner goes by when a file was last `changed`, so a copy keeps that.
    pub(super) fn write(
        &mut self,
        name: &str,
        mut content: impl Read,
        changed: SystemTime,
    ) -> Result<()> {
        let mut write = || {
            let mut file = self.create(name)?;
            io::copy(&mut content, &mut file)?;
            file.set_modified(changed)?;
            file.sync_all()
        };
        write().with_context(|| format!("cannot copy `{name}` to {}", self.path.display()))
    }

    pub(super) fn sync_names(&self) -> io::Result<()> {
        let mut all = self.directories.iter().chain([&self.path]);
        all.try_for_each(|directory| rainband::sync_directory(directory))
    }

    pub(super) fn finish(mut self) {
        self.files.clear();
        self.directories.clear();
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        // The newest first, as a backup's last file vouches for the others.
        for name in self.files.iter().rev() {
            _ = fs::remove_file(self.path.join(name));
        }
        for directory in &self.directories {
            _ = fs::remove_dir_all(directory);
        }
    }
}
