//! `export storm`, and `serve`, which is what Storm then runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{Args, Subcommand};
use serde_json::json;

use crate::subject::Subject;
use crate::{Builder, Output, Problem, Purpose};

const FLUX: &str = "topology.flux.yaml";
const RESOURCES: &str = "resources";
/// A file loses its mode in a jar.
const LAUNCH: &str = r#"[ -x "$0" ] || chmod +x "$0"; exec "$0" "$@""#;
/// The options of `export storm` that take a value, and that `serve` has no use for.
const OWN_OPTIONS: [&str; 2] = ["--to", "--resource"];

/// An engine to export to.
#[derive(Subcommand)]
#[command(about = None, long_about = None)]
pub enum Export<A: Args> {
    /// Write a Flux file and its resources, in which this program serves each component
    Storm {
        #[command(flatten)]
        subject: Subject<A>,
        /// A directory that is new, or has an earlier export
        #[arg(long, value_name = "DIR", default_value = "storm")]
        to: PathBuf,
        /// A file or a directory that the components need, under the same path
        #[arg(long, value_name = "PATH")]
        resource: Vec<PathBuf>,
    },
}

/// The options of `serve`.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Serve<A: Args> {
    #[command(flatten)]
    subject: Subject<A>,
    /// The component [default: the one with the name that Storm has for it]
    #[arg(long, value_name = "NAME")]
    component: Option<String>,
}

impl<A: Args> Serve<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>) -> Result<(), Problem> {
        let topology = self.subject.build(builder, Purpose::Run)?;
        rainband_multilang::serve(topology, self.component.as_deref()).map_err(Problem::Failure)
    }
}

impl<A: Args> Export<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        let Self::Storm {
            subject,
            to,
            resource,
        } = self;
        let topology = subject.build(builder, Purpose::Offline)?;
        let program =
            std::env::current_exe().map_err(|error| Problem::Failure(error.to_string()))?;
        let mut files = vec![(program.clone(), file_name(&program))];
        let mut command = [
            "sh",
            "-c",
            LAUNCH,
            &format!("./{}", files[0].1.display()),
            "serve",
        ]
        .map(String::from)
        .to_vec();
        let own_file = builder.file(&subject.arguments)?;
        for argument in arguments_to_serve(std::env::args_os().skip(1))? {
            let file = own_file.as_ref().filter(|file| **file == argument);
            command.push(file.map_or(argument, |file| file_name(file).display().to_string()));
        }
        files.extend(own_file.map(|file| (file.clone(), file_name(&file))));
        for path in resource {
            let is_inside = path.is_relative() && path.iter().all(|part| part != "..");
            files.push((
                path.clone(),
                if is_inside { path } else { file_name(&path) },
            ));
        }
        let flux = rainband_multilang::flux(&topology, &files[0].1.to_string_lossy(), &command)?;

        let (file, resources) = (to.join(FLUX), to.join(RESOURCES));
        if to
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some())
            && !file.exists()
        {
            return Err(Problem::usage(format_args!(
                "{} has other files; name a new directory with --to",
                to.display()
            )));
        }
        let failure = |path: &Path, error: io::Error| {
            Problem::Failure(format!("{}: {error}", path.display()))
        };
        let made = fs::create_dir_all(&resources).and_then(|()| fs::write(&file, flux));
        let export = made
            .and_then(|()| to.canonicalize())
            .map_err(|error| failure(&to, error))?;
        for (path, name) in files {
            copy(&path, &resources.join(name), &export).map_err(|error| failure(&path, error))?;
        }
        out.result(
            &json!({ "flux": file, "resources": resources }),
            format_args!(
                "Wrote {} and {}, which goes into the topology's jar.",
                file.display(),
                resources.display()
            ),
        )
    }
}

fn file_name(path: &Path) -> PathBuf {
    path.file_name().unwrap_or_default().into()
}

/// Those of the command line that choose the topology.
fn arguments_to_serve(line: impl Iterator<Item = OsString>) -> Result<Vec<String>, Problem> {
    let line: Result<Vec<_>, _> = line.map(OsString::into_string).collect();
    let line = line.map_err(|word| {
        Problem::usage(format_args!(
            "{} is not UTF-8, as Storm needs",
            word.display()
        ))
    })?;
    let (mut words, mut kept) = (
        line.into_iter().skip_while(|word| word != "storm").skip(1),
        Vec::new(),
    );
    while let Some(word) = words.next() {
        match word.split_once('=').map_or(&*word, |(option, _)| option) {
            "--" => kept.extend([word].into_iter().chain(&mut words)),
            "--json" => {}
            option if OWN_OPTIONS.contains(&option) => drop((option == word).then(|| words.next())),
            _ => kept.push(word),
        }
    }
    Ok(kept)
}

/// `export` is left out, as it may lie inside what is copied.
fn copy(from: &Path, to: &Path, export: &Path) -> io::Result<()> {
    if from.canonicalize()?.starts_with(export) {
        Ok(())
    } else if from.is_dir() {
        let copy_entry =
            |entry: fs::DirEntry| copy(&entry.path(), &to.join(entry.file_name()), export);
        from.read_dir()?.try_for_each(|entry| copy_entry(entry?))
    } else {
        fs::create_dir_all(to.with_file_name(""))?;
        fs::copy(from, to).map(drop)
    }
}
