//! The code that `submit` and `upgrade` send, and the state that may go with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use indicatif::HumanBytes;
use rainband_cluster::model::Launch;
use rainband_cluster::pack;
use rainband_core::operate::inspect_state;

use super::{Address, resources};
use crate::Problem;
use crate::output::say;

#[derive(Args)]
#[command(about = None, long_about = None)]
pub(super) struct Code {
    /// A program on `rainband::main`, or a topology file [default: topology.yaml for `rainband`,
    /// and any other program itself]
    #[arg(value_name = "PROGRAM|FILE.yaml", value_hint = ValueHint::FilePath)]
    entry: Option<PathBuf>,
    /// A further file or directory that the components need, under the same path
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    with: Vec<PathBuf>,
    /// What the program or the file is run with
    #[arg(last = true, value_name = "ARGUMENTS")]
    arguments: Vec<String>,
}

impl Code {
    /// Packs and uploads it. Without `usual_file`, the default is this program.
    pub(super) fn send(
        self,
        usual_file: Option<PathBuf>,
        address: &Address,
    ) -> Result<Launch, Problem> {
        let entry = self
            .entry
            .or(usual_file)
            .map_or_else(std::env::current_exe, Ok);
        let entry = entry
            .map_err(|error| Problem::Failure(format!("cannot find this program: {error}")))?;
        let is_file = is_topology_file(&entry)?;
        let mut files = match is_file {
            true => resources::of(&entry)?,
            false => Vec::new(),
        };
        files.extend(
            self.with
                .into_iter()
                .map(|path| (name_in_package(&path), path)),
        );
        let name = PathBuf::from(entry.file_name().unwrap_or_default());
        files.push((name.clone(), entry));
        let entries = distinct(files)?;

        let package = pack(&entries)
            .map_err(|error| Problem::usage(format_args!("cannot pack the code: {error}")))?;
        // A node that refuses an upload at its start may not be heard.
        address.ask(|it| it.view())?;
        let names = Vec::from_iter(entries.iter().map(|(name, _)| &**name)).join(", ");
        say(format_args!(
            "Sending {names} ({})",
            HumanBytes(package.len() as u64)
        ));
        Ok(Launch {
            code: address.ask(|it| it.store_package(package))?,
            entry: name.to_string_lossy().into(),
            is_file,
            arguments: self.arguments,
        })
    }
}

pub(super) fn pack_state(directory: &Path) -> Result<Vec<u8>, Problem> {
    let refuse = |cause: &dyn std::fmt::Display| {
        let directory = directory.display();
        Problem::usage(format_args!(
            "cannot send the state in {directory}: {cause}"
        ))
    };
    if inspect_state(directory)?.is_running {
        return Err(refuse(&"stop the topology that runs on it first"));
    } else if directory.join("components").exists() {
        return Err(refuse(&"a component has files of its own there"));
    }
    pack(&[(".".into(), directory.into())]).map_err(|error| refuse(&error))
}

/// Or else it is a program.
fn is_topology_file(entry: &Path) -> Result<bool, Problem> {
    use std::os::unix::fs::PermissionsExt;
    let is_yaml = (entry.extension())
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"));
    let cause = match entry.metadata() {
        Ok(it) if it.is_file() && (is_yaml || it.permissions().mode() & 0o111 != 0) => {
            return Ok(is_yaml);
        }
        Ok(it) if it.is_dir() => "it is a directory".into(),
        Ok(_) => "it is not executable".into(),
        Err(error) => error.to_string(),
    };
    Err(Problem::usage(format_args!(
        "cannot send {}: {cause}; name a program, or a topology file that ends in .yaml",
        entry.display()
    )))
}

/// A path under the current directory stays as it is, and any other is put at the top.
fn name_in_package(path: &Path) -> PathBuf {
    let name = resources::inside(path).or_else(|| path.file_name().map(PathBuf::from));
    name.filter(|name| !name.is_empty()).unwrap_or(".".into())
}

/// Leaves out what is there twice, also by way of a directory.
fn distinct(mut files: Vec<(PathBuf, PathBuf)>) -> Result<Vec<(String, PathBuf)>, Problem> {
    files.sort();
    let mut kept = BTreeMap::<PathBuf, PathBuf>::new();
    for (name, path) in files {
        let unusable =
            |error| Problem::usage(format_args!("cannot send {}: {error}", path.display()));
        let path = path.canonicalize().map_err(unusable)?;
        let by_way_of = |(outer, source): (&PathBuf, &PathBuf)| {
            Some(
                source
                    .iter()
                    .chain(name.strip_prefix(outer).ok()?)
                    .collect::<PathBuf>(),
            )
        };
        match kept.iter().find_map(by_way_of) {
            None => _ = kept.insert(name, path),
            Some(other) if other.canonicalize().is_ok_and(|other| other == path) => {}
            Some(other) => {
                return Err(Problem::usage(format_args!(
                    "{} and {} would both be {} in the package; rename one",
                    other.display(),
                    path.display(),
                    name.display()
                )));
            }
        }
    }
    let named = |(name, path): (PathBuf, _)| (name.to_string_lossy().into(), path);
    Ok(kept.into_iter().map(named).collect())
}
