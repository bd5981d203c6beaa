//! The child's end of the protocol: this process runs one task of a topology for Storm.

mod export;
mod layout;
mod place;
mod talk;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel, sync_channel};
use std::time::{Duration, Instant};

pub use export::flux;
use place::{Handshake, Place};
use rainband_core::{Running, Topology};
use serde_json::json;
use talk::{Reader, Speaker};

const MOST_UNSENT: usize = 256;
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// How long the task has to close, once Storm has gone.
const GRACE: Duration = Duration::from_secs(2);

type Talk = Box<dyn FnOnce(&Speaker, &Place) -> Result<(), String> + Send>;

/// Runs one task of the topology for the Storm worker that has started this process, until that
/// ends. Storm says which component it is, unless `component` does.
///
/// From here on, whatever else the process prints goes to standard error.
pub fn serve(topology: Topology, component: Option<&str>) -> Result<(), String> {
    let (input, output) = take_standard_streams().map_err(|error| error.to_string())?;
    let (mut reader, speaker) = (Reader::new(input), Arc::new(Speaker::new(output)));
    let handshake: Handshake = reader
        .next()?
        .ok_or("no Storm has spoken on standard input")?;
    let place = Arc::new(Place::find(&topology, component, &handshake)?);
    handshake.configure(&topology)?;
    let (departures, departed) = sync_channel(MOST_UNSENT);
    let (running, inlet) =
        (topology.start_apart(&place.placement, departures)).map_err(|error| error.to_string())?;

    let pid = std::process::id();
    let file = handshake.pid_dir.join(pid.to_string());
    File::create(&file).map_err(|error| format!("{}: {error}", file.display()))?;
    speaker.say(&json!({ "pid": pid }));
    speaker.flush();

    // The first to end, ends all: another may be blocked for good.
    let (report, ended) = channel();
    let spawn = |talk: Talk| {
        let (report, speaker, place) = (report.clone(), speaker.clone(), place.clone());
        std::thread::spawn(move || report.send(talk(&speaker, &place)));
    };
    let control = running.control();
    match inlet {
        Some(inlet) => {
            spawn(Box::new(move |speaker, place| {
                talk::as_bolt(reader, speaker, place, &inlet)
            }));
            spawn(Box::new(move |speaker, place| {
                talk::speak_for_bolt(speaker, place, &departed)
            }));
        }
        None => spawn(Box::new(move |speaker, place| {
            talk::as_spout(reader, speaker, place, &control, &departed)
        })),
    }
    drop(report);
    await_end(running, &ended).inspect_err(|error| {
        speaker.say(&json!({ "command": "error", "msg": error }));
        speaker.flush();
    })
}

fn await_end(running: Running, talk: &Receiver<Result<(), String>>) -> Result<(), String> {
    while !running.is_finished() {
        if let Ok(result) = talk.recv_timeout(LOOK_EVERY)
            && !running.is_finished()
        {
            let (control, stopped) = (running.control(), Instant::now());
            drop(running);
            while !control.is_finished() && stopped.elapsed() < GRACE {
                std::thread::sleep(LOOK_EVERY);
            }
            return result;
        }
    }
    running.wait().map_err(|error| error.to_string())?;
    // A spout whose input has ended still has to answer.
    talk.recv().unwrap_or(Ok(()))
}

/// Keeps them for the protocol, out of reach of a component that prints or reads.
fn take_standard_streams() -> io::Result<(File, File)> {
    io::stdout().flush()?;
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}
