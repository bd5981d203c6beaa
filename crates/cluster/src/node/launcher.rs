//! Starts a package's program.

use std::fs;
use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rainband_core::operate::share::Profile;

use super::Local;
use super::workplace::furnish;
use crate::Error;
use crate::model::Launch;
use crate::worker::{Orders, Post};

const TO_DESCRIBE: Duration = Duration::from_secs(30);
const MOST_OUTPUT_BYTES: u64 = 16 << 10;
const BUSY_TRIES: u32 = 20;

impl Local {
    /// Has the program say what its topology is made of.
    pub(crate) fn describe(&self, launch: &Launch, default_tasks: usize) -> Result<Profile, Error> {
        let (code, failed) = (
            self.shelf.open(&launch.code)?,
            Error::at(self.settings.data.display()),
        );
        let scratch = tempfile::tempdir_in(&self.settings.data).map_err(&failed)?;
        furnish(scratch.path(), &code, launch).map_err(&failed)?;
        let into = scratch.path().join(".profile");
        let orders = Orders::Describe {
            is_file: launch.is_file,
            default_tasks,
            into: into.clone(),
        };
        let (mut child, output) = start(launch, &code, scratch.path(), &orders)?;
        drop(child.stdin.take());
        let said = thread::spawn(move || {
            let (mut said, mut output) = (Vec::new(), output);
            _ = output
                .by_ref()
                .take(MOST_OUTPUT_BYTES)
                .read_to_end(&mut said);
            _ = io::copy(&mut output, &mut io::sink());
            said
        });
        let since = Instant::now();
        while child.try_wait().map_err(&failed)?.is_none() && since.elapsed() < TO_DESCRIBE {
            thread::sleep(Duration::from_millis(5));
        }
        end(&mut child);
        let described = fs::read(into)
            .ok()
            .and_then(|json| serde_json::from_slice::<Result<Profile, String>>(&json).ok());
        described.map(|profile| profile.map_err(Error::Invalid)).unwrap_or_else(|| {
            let said = said.join().unwrap_or_default();
            Err(Error::Invalid(format!(
                "`{}` has not described its topology; it must be built on `rainband::main`, with the feature `cluster`. It said: {}",
                launch.entry,
                Some(String::from_utf8_lossy(&said).trim()).filter(|said| !said.is_empty()).unwrap_or("nothing"),
            )))
        })
    }

    /// It runs in a directory of the topology's own, which outlasts an upgrade.
    pub(super) fn start_worker(
        &self,
        launch: &Launch,
        post: &Post,
    ) -> Result<(Child, PipeReader), Error> {
        let (code, work) = (
            self.shelf.open(&launch.code)?,
            self.settings.data.join("work").join(&post.topology),
        );
        furnish(&work, &code, launch).map_err(Error::at(work.display()))?;
        start(launch, &code, &work, &Orders::Run(post.clone().into()))
    }
}

/// Ends a program with all that it has started, and waits for it.
pub(super) fn end(child: &mut Child) {
    let group = rustix::process::Pid::from_child(child);
    _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    _ = child.wait();
}

/// With its output and its errors, as one stream.
fn start(
    launch: &Launch,
    code: &Path,
    directory: &Path,
    orders: &Orders,
) -> Result<(Child, PipeReader), Error> {
    if Path::new(&launch.entry).file_name() != Some(launch.entry.as_ref())
        || !code.join(&launch.entry).is_file()
    {
        return Err(Error::Invalid(format!(
            "the package has no file `{}` at its top",
            launch.entry
        )));
    }
    let spawn = || {
        let mut command = Command::new(if launch.is_file {
            std::env::current_exe()?
        } else {
            code.join(&launch.entry)
        });
        command
            .arg("worker")
            .args(launch.is_file.then(|| Path::new(".").join(&launch.entry)))
            .args(&launch.arguments);
        let (output, input) = io::pipe()?;
        command
            .current_dir(directory)
            .envs([orders.variable()])
            .process_group(0);
        Ok((
            command
                .stdin(Stdio::piped())
                .stdout(input.try_clone()?)
                .stderr(input)
                .spawn()?,
            output,
        ))
    };
    // While a file was unpacked, another thread's new process may have got hold of it for a moment.
    let is_busy = |error: &io::Error| error.kind() == ErrorKind::ExecutableFileBusy;
    let again = |started: io::Result<_>, _| match started {
        Err(error) if is_busy(&error) => {
            thread::sleep(Duration::from_millis(10));
            spawn()
        }
        other => other,
    };
    (1..BUSY_TRIES)
        .fold(spawn(), again)
        .map_err(|error| Error::Invalid(format!("cannot start `{}`: {error}", launch.entry)))
}
