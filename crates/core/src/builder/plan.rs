//! Turns components into connected workers. Here the tuple types are still known.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::Waker;

use serde_json::Value;

use super::port::Port;
use super::wiring::{Preloaded, Streams, connect};

use crate::runtime::apart::Vacant;
use crate::runtime::bolt::{Bolt, BoltInput, BoltWorker, Injection, Shared};
use crate::runtime::exchange::{AnyStream, Grouping, ShowKey};
use crate::runtime::replicas::{Replicable, Replicated};
use crate::runtime::sink::AnySink;
use crate::runtime::source::{self, Records, SharedSource, Source, SourceSpout, SourceWorker};
use crate::runtime::spout::{Spout, SpoutFactory, SpoutWorker};
use crate::runtime::txn::{Persistence, named_parts};
use crate::runtime::{Context, Gauge, Generation, Held, Setup, Worker};
use crate::state::{Description, Kind, Shape, State, Upgrades};
use crate::topology::{Failure, catch_panics};
use crate::tuple::Tuple;

/// How to make the workers of one component, for each generation.
pub(crate) trait Plan: Any + Send {
    /// Takes the component's streams out of `streams`, and puts in those that feed it.
    fn build(
        &self,
        generation: &Arc<Generation>,
        component: usize,
        streams: &mut Streams,
    ) -> Vec<Box<dyn Worker>>;

    fn persistence(&self) -> Persistence {
        Persistence::default()
    }

    fn start(&mut self, _setup: &Setup<'_>) -> Result<(), Failure> {
        Ok(())
    }

    /// For after `start`, which needs the component to itself.
    fn sink(&self) -> Option<Arc<dyn AnySink>> {
        None
    }

    /// Set for a bolt whose state can be read by key.
    fn replica(&self) -> Replicable {
        None
    }

    /// Returns whether this kind of component can be made to fail.
    fn inject(&mut self, _injection: Injection) -> bool {
        false
    }

    /// Has a source leave its input alone.
    fn mute(&mut self) {}

    fn is_finite(&self) -> bool {
        false
    }

    /// For after `start`. It does not keep the source alive.
    fn gauge(&self) -> Gauge {
        Box::new(|| None)
    }

    /// What a spout or a source would emit for these items, or the inputs that they are to a bolt.
    fn reread(&self, items: &[Value], held: Held) -> Result<Reread, Failure>;

    /// The types of a bolt's input and of the default stream, for a task that runs apart.
    fn ports(&self) -> (Option<Port>, Port);

    /// A bolt's `Vec` of groupings.
    fn groupings(&mut self) -> Option<&mut dyn Any> {
        None
    }

    /// Gives a bolt what `reread` has made, of the type of its input.
    fn preload(&mut self, _reread: &Reread, _input: usize, _task: Option<usize>) {}
}

pub(crate) struct Reread {
    /// A `Vec`.
    tuples: Box<dyn Any>,
    /// Each with its cause.
    pub rejected: Vec<(Value, String)>,
}

impl Reread {
    fn by<T: Tuple>(
        read: impl FnOnce(&mut Records<T>) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let mut records = Records::new(Waker::noop().clone());
        catch_panics(|| read(&mut records))?;
        Ok(Self {
            tuples: Box::new(records.tuples),
            rejected: records.rejected,
        })
    }

    fn of_json<T: Tuple>(items: &[Value]) -> Result<Self, Failure> {
        Self::by::<T>(|records| {
            items.iter().for_each(|item| records.push_json(item));
            Ok(())
        })
    }
}

/// Returns a worker for each task, in the graph's order. `order` has readers after their senders.
pub(super) fn build(
    generation: &Arc<Generation>,
    plans: &[Box<dyn Plan>],
    order: &[usize],
) -> Vec<Box<dyn Worker>> {
    let mut streams = Streams::default();
    let build = |&component: &usize| {
        (
            component,
            plans[component].build(generation, component, &mut streams),
        )
    };
    let workers: BTreeMap<_, _> = order.iter().rev().map(build).collect();
    workers.into_values().flatten().collect()
}

/// Has `make` build each of a component's workers that is in this process, from its context and
/// outgoing streams.
fn workers<W: Worker + 'static>(
    generation: &Arc<Generation>,
    component: usize,
    streams: &mut Streams,
    mut make: impl FnMut(Context, Vec<Box<dyn AnyStream>>) -> W,
) -> Vec<Box<dyn Worker>> {
    let tasks = generation.run.graph.tasks_of(component);
    let worker = |task| match generation.run.is_here(task) {
        true => Box::new(make(Context::new(generation, task), streams.take(task))) as _,
        false => Box::new(Vacant) as _,
    };
    tasks.map(worker).collect()
}

pub(super) struct SpoutPlan<S>(pub SpoutFactory<S>);

impl<S: Spout> Plan for SpoutPlan<S> {
    fn ports(&self) -> (Option<Port>, Port) {
        (None, Port::of::<S::Out>())
    }

    fn build(
        &self,
        generation: &Arc<Generation>,
        component: usize,
        streams: &mut Streams,
    ) -> Vec<Box<dyn Worker>> {
        workers(generation, component, streams, |context, streams| {
            SpoutWorker::new(self.0.clone(), context, streams)
        })
    }

    fn reread(&self, items: &[Value], _: Held) -> Result<Reread, Failure> {
        Reread::of_json::<S::Out>(items)
    }
}

pub(super) struct SourcePlan<S: Source>(pub Arc<SharedSource<S>>);

impl<S: Source> Plan for SourcePlan<S> {
    fn ports(&self) -> (Option<Port>, Port) {
        (None, Port::of::<S::Out>())
    }

    fn build(
        &self,
        generation: &Arc<Generation>,
        component: usize,
        streams: &mut Streams,
    ) -> Vec<Box<dyn Worker>> {
        let shared = self.0.clone();
        if !generation.is_transactional() {
            let spout = SpoutPlan(Arc::new(move || SourceSpout::new(shared.clone())));
            return spout.build(generation, component, streams);
        }
        workers(generation, component, streams, |context, streams| {
            SourceWorker::new(shared.clone(), context, streams)
        })
    }

    fn persistence(&self) -> Persistence {
        Persistence {
            parts: vec![source::describe::<S>()],
            with_part: Some(source::with_part::<S>),
            needs_directory: !self.is_finite(),
            ..Persistence::default()
        }
    }

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        match Arc::get_mut(&mut self.0).expect("nothing runs yet") {
            SharedSource { is_muted: true, .. } => Ok(()),
            SharedSource { source, .. } => source.start(setup),
        }
    }

    fn mute(&mut self) {
        Arc::get_mut(&mut self.0)
            .expect("nothing runs yet")
            .is_muted = true;
    }

    fn is_finite(&self) -> bool {
        self.0.source.is_finite()
    }

    fn gauge(&self) -> Gauge {
        let shared = Arc::downgrade(&self.0);
        Box::new(move || shared.upgrade()?.source.headway())
    }

    fn reread(&self, items: &[Value], _: Held) -> Result<Reread, Failure> {
        Reread::by(|records| self.0.source.reread(items, records))
    }
}

pub(super) struct BoltPlan<B: Bolt> {
    bolt: Arc<B>,
    /// These two, and the component's subscriptions, have an entry for each input.
    groupings: Vec<Grouping<B::In>>,
    inputs: Vec<BoltInput<B>>,
    injection: Option<Injection>,
    pub upgrades: Arc<Upgrades>,
    replica: Option<Arc<Replicated>>,
    preloaded: Vec<Preloaded<B::In>>,
    pub sink: Option<AsSink<B>>,
}

/// For a bolt that feeds a sink.
pub(super) struct AsSink<B: Bolt> {
    pub cast: fn(Arc<B>) -> Arc<dyn AnySink>,
    pub reread: fn(&B, &Value) -> Option<B::In>,
    /// The type of its stored output.
    pub output: Shape,
}

impl<B: Bolt> BoltPlan<B> {
    pub(super) fn new(bolt: B) -> Self {
        Self {
            bolt: Arc::new(bolt),
            groupings: Vec::new(),
            inputs: Vec::new(),
            injection: None,
            upgrades: Arc::default(),
            replica: B::State::replica().map(Replicated::new),
            preloaded: Vec::new(),
            sink: None,
        }
    }

    pub(super) fn add_input(
        &mut self,
        stream: &'static str,
        grouping: Grouping<B::In>,
        key: Option<Box<dyn Any>>,
        show_key: Option<ShowKey<B::In>>,
    ) {
        let key = key.filter(|_| B::State::KEYED);
        let key = key.map(|key| {
            *key.downcast()
                .expect("`GroupedBy` has checked the key's type")
        });
        self.groupings.push(grouping);
        self.inputs.push(BoltInput {
            stream,
            key,
            show_key,
        });
    }
}

impl<B: Bolt> Plan for BoltPlan<B> {
    fn ports(&self) -> (Option<Port>, Port) {
        (Some(Port::of::<B::In>()), Port::of::<B::Out>())
    }

    fn groupings(&mut self) -> Option<&mut dyn Any> {
        Some(&mut self.groupings)
    }

    fn build(
        &self,
        generation: &Arc<Generation>,
        component: usize,
        streams: &mut Streams,
    ) -> Vec<Box<dyn Worker>> {
        let inboxes = connect(
            generation,
            component,
            &self.groupings,
            B::State::KEYED,
            &self.preloaded,
            streams,
        );
        let shared = Arc::new(Shared {
            bolt: self.bolt.clone(),
            inputs: self.inputs.iter().map(BoltInput::duplicate).collect(),
            injection: self.injection.clone(),
            upgrades: self.upgrades.clone(),
        });
        let tasks = generation.run.graph.tasks_of(component).zip(inboxes);
        let mut inboxes = tasks.filter(|(task, _)| generation.run.is_here(*task));
        workers(generation, component, streams, |context, streams| {
            let (_, inbox) = inboxes.next().expect("each task has one");
            BoltWorker::new(shared.clone(), context, inbox, streams)
        })
    }

    fn persistence(&self) -> Persistence {
        let mut state = B::State::default();
        let parts = named_parts(&mut state)
            .into_iter()
            .map(|(name, part)| (name, part.describe()));
        let output = self.sink.iter().map(|sink| {
            let description = Description {
                kind: Kind::Output,
                key: Shape::Unit,
                value: sink.output.clone(),
            };
            (Kind::Output.name().into(), description)
        });
        Persistence {
            parts: parts.chain(output).collect(),
            with_part: Some(|name, visit| {
                let mut state = B::State::default();
                let parts = named_parts(&mut state).into_iter();
                parts
                    .filter(|part| part.0 == name)
                    .for_each(|(_, part)| visit(part));
            }),
            upgrades: self.upgrades.clone(),
            needs_directory: self.sink().is_some_and(|sink| sink.is_durable()),
        }
    }

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        Arc::get_mut(&mut self.bolt)
            .expect("nothing runs yet")
            .start(setup)
    }

    fn sink(&self) -> Option<Arc<dyn AnySink>> {
        self.sink
            .as_ref()
            .map(|sink| (sink.cast)(self.bolt.clone()))
    }

    fn replica(&self) -> Replicable {
        Some((self.replica.clone()?, self.upgrades.clone()))
    }

    fn inject(&mut self, injection: Injection) -> bool {
        self.injection = Some(injection);
        true
    }

    fn reread(&self, items: &[Value], held: Held) -> Result<Reread, Failure> {
        let sink = match (held, &self.sink) {
            (Held::Input, _) => return Reread::of_json::<B::In>(items),
            (Held::Output, Some(sink)) => sink,
            _ => {
                return Err(Failure::reject(
                    "it holds what the component had kept, and no tuple",
                ));
            }
        };
        Reread::by(|records| {
            for row in items {
                match (sink.reread)(&self.bolt, row) {
                    Some(tuple) => records.push(tuple),
                    None => records.reject(row, "the sink cannot tell its tuple from the row"),
                }
            }
            Ok(())
        })
    }

    fn preload(&mut self, reread: &Reread, input: usize, task: Option<usize>) {
        let tuples: &Vec<B::In> = reread
            .tuples
            .downcast_ref()
            .expect("the graph was validated");
        let tuples = tuples.iter().cloned();
        self.preloaded
            .extend(tuples.map(|tuple| Preloaded { input, task, tuple }));
    }
}
