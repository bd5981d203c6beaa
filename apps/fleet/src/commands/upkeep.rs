//! `backup`, `restore`, `company export` and `company remove`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::Args;
use serde_json::json;
use tempfile::NamedTempFile;

use super::print;
use super::scope::Scope;
use crate::master::{Company, Id, NOBODY, Store};
use crate::service::work_until;
use crate::upkeep::{self, Manifest};

/// A command is stopped by ending its process.
static NEVER: AtomicBool = AtomicBool::new(false);

#[derive(Args)]
pub struct Backup {
    /// A new or empty directory
    directory: PathBuf,
}

#[derive(Args)]
pub struct Restore {
    /// The directory that `fleet backup` has made
    backup: PathBuf,
}

#[derive(Args)]
pub struct Export {
    name: String,
    /// A new zip file
    file: PathBuf,
}

#[derive(Args)]
pub struct Remove {
    name: String,
    /// Its name again, as this cannot be undone
    #[arg(long, value_name = "NAME")]
    confirm: String,
}

fn summarise(deed: &str, manifest: &Manifest, scope: &Scope) -> Result<()> {
    let (time, files, bytes) = (manifest.time, manifest.files.len(), manifest.bytes());
    if scope.is_json {
        return print::json(&json!({"time": time, "files": files, "bytes": bytes}));
    }
    let size = ByteSize(bytes);
    Ok(writeln!(
        std::io::stdout(),
        "{deed} {files} files, {size}, as of {time:.0}."
    )?)
}

fn find(name: &str, scope: &Scope) -> Result<Id> {
    Store::open(&scope.home)?
        .view()
        .require::<Company>(NOBODY, name)
}

impl Backup {
    pub fn run(self, scope: &Scope) -> Result<()> {
        summarise(
            "Backed up",
            &upkeep::back_up(&scope.home, &self.directory)?,
            scope,
        )
    }
}

impl Restore {
    pub fn run(self, scope: &Scope) -> Result<()> {
        summarise(
            "Restored",
            &upkeep::restore(&self.backup, &scope.home)?,
            scope,
        )
    }
}

impl Export {
    pub fn run(self, scope: &Scope) -> Result<()> {
        let company = find(&self.name, scope)?;
        let write = |path: &Path| {
            ensure!(!path.exists(), "it is there already; give a new name");
            let directory = std::path::absolute(path)?.with_file_name("");
            let draft = NamedTempFile::new_in(&directory)?;
            upkeep::export(&scope.home, company, draft.as_file(), &NEVER)?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(path)?;
            Ok(rainband::sync_directory(&directory)?)
        };
        write(&self.file).with_context(|| self.file.display().to_string())
    }
}

impl Remove {
    pub fn run(self, scope: &Scope) -> Result<()> {
        ensure!(
            self.confirm == self.name,
            "`--confirm` must repeat the company's name"
        );
        let company = find(&self.name, scope)?;
        let removal = upkeep::remove_company(&scope.home, company)?;
        work_until(&scope.home, |history| history.has_forgotten(company))
            .and_then(|()| upkeep::erase_remains(&scope.home, &removal, &NEVER))
            .context("the company is removed, and the service will erase its records")
    }
}
