//! Several workers in this process, on queues and a vault in memory.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use rainband::operate::share::{KEY_GROUPS, Share, Spread, Terminal, Transport, Vault};
use rainband::{Error, Running, Summary, Topology};

use crate::support::*;

pub type Layout = BTreeMap<String, Spread>;

#[derive(Default)]
pub struct Shelf {
    objects: Mutex<BTreeMap<String, Vec<u8>>>,
    decision: Mutex<Option<(Vec<u8>, i32)>>,
    pub letters: Mutex<BTreeMap<String, String>>,
}

impl Shelf {
    fn object(&self, name: &str) -> io::Result<Vec<u8>> {
        Ok(self
            .objects
            .lock()
            .unwrap()
            .get(name)
            .ok_or(ErrorKind::NotFound)?
            .clone())
    }
}

impl Vault for Shelf {
    fn place(&self) -> &str {
        "shelf"
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.objects.lock().unwrap().keys().cloned().collect())
    }

    fn size(&self, name: &str) -> io::Result<u64> {
        Ok(self.object(name)?.len() as u64)
    }

    fn read(&self, name: &str, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        Ok(self.object(name)?[offset as usize..][..len].into())
    }

    fn write(&self, name: &str, pieces: &[&[u8]]) -> io::Result<()> {
        self.objects
            .lock()
            .unwrap()
            .insert(name.into(), pieces.concat());
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.objects.lock().unwrap().remove(name);
        Ok(())
    }

    fn decision(&self) -> io::Result<Option<(Vec<u8>, i32)>> {
        Ok(self.decision.lock().unwrap().clone())
    }

    fn decide(&self, record: &[u8], version: Option<i32>) -> io::Result<()> {
        let mut decision = self.decision.lock().unwrap();
        if decision.as_ref().map(|it| it.1) != version {
            return Err(io::Error::other("another has changed it"));
        }
        *decision = Some((record.into(), version.map_or(0, |version| version + 1)));
        Ok(())
    }

    fn keep_letters(&self, name: &str, lines: &str) -> io::Result<()> {
        self.letters
            .lock()
            .unwrap()
            .insert(name.into(), lines.into());
        Ok(())
    }
}

/// A queue to each other worker. A worker that has none is dead.
#[derive(Default)]
struct Queues(Mutex<BTreeMap<usize, Sender<Vec<u8>>>>);

impl Transport for Queues {
    fn send(&self, worker: usize, pieces: &[&[u8]]) {
        self.0
            .lock()
            .unwrap()
            .get(&worker)
            .inspect(|queue| _ = queue.send(pieces.concat()));
    }
}

struct Hand {
    running: Option<Running>,
    terminal: Terminal,
    queues: Arc<Queues>,
}

pub struct Crew<F> {
    build: F,
    layout: Layout,
    shelf: Arc<Shelf>,
    hands: Vec<Hand>,
    workers: usize,
    pub heard: Arc<Mutex<Vec<Frame>>>,
}

/// With its reader.
type Frame = (usize, Vec<u8>);

/// Each component gets from one to four tasks, anywhere, with uneven runs of key groups.
pub fn random_layout(t: &Topology, workers: usize, rng: &mut Rng) -> Layout {
    let spread = |sketch: rainband::operate::share::Sketch| {
        let tasks = if sketch.is_elastic {
            rng.usize(1..5)
        } else {
            sketch.tasks
        };
        let cuts = rng.choose_multiple(
            1..KEY_GROUPS as u16,
            if sketch.has_movable_keys {
                tasks - 1
            } else {
                0
            },
        );
        let workers = (0..tasks).map(|_| {
            if sketch.is_at_head {
                0
            } else {
                rng.usize(..workers)
            }
        });
        (
            sketch.name,
            Spread {
                workers: workers.collect(),
                cuts: sorted(cuts),
                ..Spread::default()
            },
        )
    };
    t.profile()
        .unwrap()
        .components
        .into_iter()
        .map(spread)
        .collect()
}

pub fn layout(components: &[(&str, &[usize])]) -> Layout {
    let spread = |workers: &[usize]| Spread {
        workers: workers.into(),
        ..Spread::default()
    };
    components
        .iter()
        .map(|&(name, workers)| (name.into(), spread(workers)))
        .collect()
}

impl<F: Fn() -> Topology> Crew<F> {
    pub fn start(build: F, workers: usize, layout: Layout, shelf: &Arc<Shelf>) -> Self {
        let mut crew = Self {
            build,
            layout,
            shelf: shelf.clone(),
            hands: Vec::new(),
            heard: Arc::default(),
            workers,
        };
        let mut wires = Vec::new();
        for worker in 0..workers {
            let hand = crew.hire(worker, &mut wires);
            crew.hands.push(hand);
        }
        crew.connect(wires);
        crew
    }

    pub fn running(&self, worker: usize) -> &Running {
        self.hands[worker].running.as_ref().unwrap()
    }

    pub fn terminal(&self, worker: usize) -> &Terminal {
        &self.hands[worker].terminal
    }

    /// Ends one worker as a crash would.
    pub fn kill(&mut self, worker: usize) {
        self.hands[worker].queues.0.lock().unwrap().clear();
        self.terminal(worker).interrupt("it is killed".into());
        _ = finish(self.hands[worker].running.take().unwrap());
        for peer in self.peers(worker) {
            self.hands[peer].queues.0.lock().unwrap().remove(&worker);
            self.terminal(peer).lose(worker);
        }
    }

    /// Starts a worker in a killed one's place.
    pub fn replace(&mut self, worker: usize) {
        let mut wires = Vec::new();
        self.hands[worker] = self.hire(worker, &mut wires);
        for peer in self.peers(worker) {
            let (sender, receiver) = channel();
            self.hands[peer]
                .queues
                .0
                .lock()
                .unwrap()
                .insert(worker, sender);
            wires.push((peer, worker, receiver));
            self.terminal(peer).mend(worker);
        }
        self.connect(wires);
    }

    pub fn finish(self) -> Vec<Result<Summary, Error>> {
        let all = self
            .hands
            .into_iter()
            .filter_map(|hand| Some((hand.running?, hand.queues)));
        let (ends, queues): (Vec<_>, Vec<_>) = all
            .map(|(running, queues)| (finish(running), queues))
            .unzip();
        queues
            .iter()
            .for_each(|queues| queues.0.lock().unwrap().clear());
        ends
    }

    fn peers(&self, worker: usize) -> impl Iterator<Item = usize> + use<F> {
        (0..self.workers).filter(move |&peer| peer != worker)
    }

    fn hire(&self, worker: usize, wires: &mut Vec<Wire>) -> Hand {
        let queues = Arc::new(Queues::default());
        for peer in self.peers(worker) {
            let (sender, receiver) = channel();
            queues.0.lock().unwrap().insert(peer, sender);
            wires.push((worker, peer, receiver));
        }
        let share = Share {
            worker,
            workers: self.workers,
            layout: self.layout.clone(),
            is_active: true,
            identity: 7,
            transport: queues.clone(),
            vault: self.shelf.clone(),
        };
        let (running, terminal) = (self.build)().start_share(share).unwrap();
        Hand {
            running: Some(running),
            terminal,
            queues,
        }
    }

    /// Each wire stalls now and then, so that it is overtaken by others.
    fn connect(&self, wires: Vec<Wire>) {
        for (from, to, frames) in wires {
            let (terminal, mut rng) = (
                self.terminal(to).clone(),
                Rng::with_seed((from * 8 + to) as u64),
            );
            let heard = self.heard.clone();
            std::thread::spawn(move || {
                for frame in frames {
                    if rng.u8(..) < 8 {
                        std::thread::sleep(Duration::from_millis(rng.u64(..4)));
                    }
                    terminal.receive(from, &frame);
                    heard.lock().unwrap().push((to, frame));
                }
            });
        }
    }
}

/// Its sender, its reader, and its frames.
type Wire = (usize, usize, std::sync::mpsc::Receiver<Vec<u8>>);
