//! The way in: a spout that opens a tree for each input, and bolts that stand in for the senders.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;

use super::Border;
use crate::runtime::bolt::{Bolt, Output, Task};
use crate::runtime::spout::{Next, Spout, SpoutOutput};
use crate::topology::{Failure, StreamId};
use crate::tuple::Tuple;

const MOST_WAITING: usize = 256;
/// The other engine's spout may be waiting for tuples that are held here, and cannot say so.
const FLUSH_AFTER: Duration = Duration::from_millis(100);

/// The place of an input among the bolt's, its id, and its JSON.
pub(crate) type Arrived = (usize, String, String);

/// Takes the input of a bolt that runs apart.
pub struct Inlet {
    sender: SyncSender<Arrived>,
    waker: Arc<OnceLock<Waker>>,
}

impl Inlet {
    /// `input` is a place among the bolt's inputs. This waits while the bolt is behind.
    pub fn send(&self, input: usize, id: String, json: String) {
        let _ = self.sender.send((input, id, json));
        self.waker.get().into_iter().for_each(Waker::wake_by_ref);
    }
}

#[derive(Clone)]
pub(crate) struct Entrance {
    arrivals: Arc<Mutex<Receiver<Arrived>>>,
    waker: Arc<OnceLock<Waker>>,
    /// The stream to the stand-in for each input's sender.
    streams: Vec<&'static str>,
    border: Arc<Border>,
    pending: usize,
    flush_at: Duration,
}

impl Entrance {
    pub(crate) fn new(streams: Vec<&'static str>, border: Arc<Border>) -> (Self, Inlet) {
        let ((sender, arrivals), waker) =
            (sync_channel(MOST_WAITING), Arc::<OnceLock<_>>::default());
        let entrance = Self {
            arrivals: Arc::new(Mutex::new(arrivals)),
            waker: waker.clone(),
            streams,
            border,
            pending: 0,
            flush_at: Duration::ZERO,
        };
        (entrance, Inlet { sender, waker })
    }

    fn settle(&mut self, id: String, is_acked: bool) {
        self.pending = self.pending.saturating_sub(1);
        self.border.settle(id, is_acked);
    }
}

impl Spout for Entrance {
    type Out = ();
    type Id = String;

    fn open(&mut self, out: &mut SpoutOutput<(), String>) -> Result<(), Failure> {
        self.waker.get_or_init(|| out.waker());
        Ok(())
    }

    fn next(&mut self, out: &mut SpoutOutput<(), String>) -> Result<Next, Failure> {
        let (arrived, now) = (self.arrivals.lock().try_recv(), out.uptime());
        if let Ok(arrived) = arrived {
            let (stream, id) = (StreamId::new(self.streams[arrived.0]), arrived.1.clone());
            self.border.expect(&id);
            out.emit_to(stream, arrived, Some(id));
            (self.pending, self.flush_at) = (self.pending + 1, now + FLUSH_AFTER);
            return Ok(Next::More);
        }
        if self.pending > 0 && now >= self.flush_at {
            out.ask_for_flush();
        }
        Ok(Next::After(if self.pending > 0 {
            FLUSH_AFTER
        } else {
            Duration::MAX
        }))
    }

    fn ack(&mut self, id: String, _: &mut SpoutOutput<(), String>) {
        self.settle(id, true);
    }

    fn fail(&mut self, id: String, _: &mut SpoutOutput<(), String>) {
        self.settle(id, false);
    }
}

/// Reads JSON as the bolt's type, and emits that on a stream. Only this is compiled for each type.
pub(crate) type Decode = fn(&str, &'static str, &mut Output<()>) -> serde_json::Result<()>;

pub(crate) fn decode<T: Tuple>(
    json: &str,
    stream: &'static str,
    out: &mut Output<()>,
) -> serde_json::Result<()> {
    serde_json::from_str::<T>(json).map(|tuple| out.emit_to(StreamId::new(stream), tuple))
}

/// It has the sender's name, so that the bolt sees where its input is from.
pub(crate) struct Decoder {
    pub decode: Decode,
    /// The stream to the bolt, for each of its inputs.
    pub streams: Vec<&'static str>,
    pub border: Arc<Border>,
}

impl Bolt for Decoder {
    type In = Arrived;
    type Out = ();
    type State = ();

    fn execute(&self, (input, id, json): &Arrived, task: &mut Task<Self>) -> Result<(), Failure> {
        let mut roots = Vec::new();
        task.generation.post.roots(task.input_edge(), &mut roots);
        roots
            .into_iter()
            .for_each(|root| self.border.enter(id, root));
        (self.decode)(json, self.streams[*input], &mut task.out).map_err(|error| {
            Failure::reject(format_args!(
                "its tuple is not of its reader's type: {error}"
            ))
        })
    }
}
