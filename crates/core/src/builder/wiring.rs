//! The channels between tasks, and their ends until each task is built.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::ack::Outbox;
use crate::runtime::exchange::{
    AnyStream, Channel, Far, Grouping, Inbox, OutStream, Route, Strand,
};
use crate::runtime::{Generation, Rejector};
use crate::topology::TaskId;
use crate::tuple::Tuple;

/// A tuple that waits for a bolt from the start of the run, as if its input's first task had sent it.
pub(super) struct Preloaded<T> {
    pub input: usize,
    pub task: Option<usize>,
    pub tuple: T,
}

/// The outgoing streams of the tasks that are not built yet.
#[derive(Default)]
pub(crate) struct Streams(HashMap<TaskId, Vec<Box<dyn AnyStream>>>);

impl Streams {
    pub(super) fn take(&mut self, task: TaskId) -> Vec<Box<dyn AnyStream>> {
        self.0.remove(&task).unwrap_or_default()
    }

    fn add_braid<T: Tuple>(&mut self, sender: TaskId, strands: Vec<Strand>, route: Route<T>) {
        let mut braid = OutStream::of(strands);
        braid.add(route, false);
        self.0.entry(sender).or_default().push(Box::new(braid));
    }

    fn add<T: Tuple>(
        &mut self,
        sender: TaskId,
        name: &'static str,
        route: Route<T>,
        is_merged: bool,
    ) {
        let streams = self.0.entry(sender).or_default();
        let at = streams
            .iter()
            .position(|stream| stream.is_named(name))
            .unwrap_or_else(|| {
                streams.push(Box::new(OutStream::<T>::new(name)));
                streams.len() - 1
            });
        let stream: &mut dyn Any = &mut *streams[at];
        let stream: &mut OutStream<T> = stream.downcast_mut().expect("the graph was validated");
        stream.add(route, is_merged);
    }
}

/// Makes the channels into a bolt's tasks: one for each pair of tasks, whatever the number of
/// streams between them. The senders' ends go into `streams`.
pub(super) fn connect<T: Tuple>(
    generation: &Arc<Generation>,
    component: usize,
    groupings: &[Grouping<T>],
    keyed: bool,
    preloaded: &[Preloaded<T>],
    streams: &mut Streams,
) -> Vec<Inbox<T>> {
    let graph = &generation.run.graph;
    let (bolt, reader) = (&graph.components[component], |index| TaskId {
        component,
        index,
    });
    let inputs = bolt.inputs.iter().zip(groupings).enumerate();
    let routes: Vec<_> = inputs
        .flat_map(|(input, (subscription, grouping))| {
            let reach = move |sender| grouping.reach(&generation.run, sender, component);
            graph
                .tasks_of(subscription.from)
                .map(move |sender| (input, sender, reach(sender)))
        })
        .collect();

    let mut senders = vec![0; bolt.parallelism];
    routes
        .iter()
        .flat_map(|(.., reach)| reach)
        .for_each(|&index| senders[index] += 1);
    let mut inboxes: Vec<BTreeMap<TaskId, Arc<Channel<T>>>> =
        vec![BTreeMap::new(); bolt.parallelism];
    let on_a_core = bolt.parallelism.div_ceil(generation.run.settings.threads);
    let mut channel = |sender: TaskId, index: usize| {
        let channel = inboxes[index].entry(sender).or_insert_with(|| {
            let ends = (generation.handle(sender), generation.handle(reader(index)));
            let far = Far::between(generation, sender, reader(index));
            let units = far.as_ref().map(|far| far.units);
            let channel = Arc::new(Channel::new(
                ends.0,
                ends.1,
                senders[index].max(1) * on_a_core,
                far,
            ));
            if let Some((remote, units)) = generation.run.remote.as_ref().zip(units) {
                remote.switchboard.add(units, channel.clone());
            }
            generation.register(channel.clone(), sender, reader(index));
            channel
        });
        channel.clone()
    };
    // A task that no grouping reaches still has its part in each transaction, so it needs markers.
    if generation.is_transactional() {
        for index in (0..bolt.parallelism).filter(|&index| senders[index] == 0) {
            channel(routes[0].1, index);
        }
    }
    for (input, sender, reach) in routes {
        let siblings = (0..groupings.len()).filter(|&at| bolt.inputs[at].from == sender.component);
        let siblings = Vec::from_iter(siblings);
        let is_merged = siblings.len() > 1;
        let is_braid = is_merged
            && preloaded.is_empty()
            && (siblings.iter()).all(|&at| groupings[at].braids_with(&groupings[input]));
        if is_braid && input != siblings[0] {
            continue;
        }
        let (channels, rejector) = (
            reach
                .into_iter()
                .map(|index| (index, channel(sender, index)))
                .collect(),
            Rejector::new(generation, reader(0), sender),
        );
        let mut route = Route::new(&groupings[input], sender, channels, input, keyed, rejector);
        if sender.index == 0 && !preloaded.is_empty() && generation.is_at_start() {
            let outbox = &mut Outbox::new(generation.post.clone());
            for waiting in preloaded.iter().filter(|waiting| waiting.input == input) {
                route.preload(waiting.tuple.clone(), waiting.task, outbox);
            }
        }
        if is_braid {
            let strand = |&at: &usize| (bolt.inputs[at].stream, Some(at as u32));
            streams.add_braid(sender, siblings.iter().map(strand).collect(), route);
        } else {
            streams.add(sender, bolt.inputs[input].stream, route, is_merged);
        }
    }
    inboxes
        .into_iter()
        .map(|channels| Inbox::new(channels.into_iter().collect()))
        .collect()
}
