use std::ops::Deref;

use super::{Feed, TestRun};
use crate::{Bolt, Collected, Error, GroupedBy, NoKey, Stream, Summary, Topology, Tuple};

/// One bolt, fed an input at a time. It dereferences to its [`TestRun`].
///
/// ```
/// use rainband::testing::{BoltTest, Verdict};
///
/// let mut test = BoltTest::with(|words| words.key_by(|word: &char| word).count("count"));
/// assert_eq!(test.send('a'), Verdict::Acked);
/// assert_eq!(test.send('a'), Verdict::Acked);
/// assert_eq!(test.emitted(), [('a', 1), ('a', 2)]);
/// ```
pub struct BoltTest<In, Out> {
    run: TestRun,
    /// Each input with its number.
    feed: Feed<(usize, In)>,
    emitted: Collected<Out>,
    sent: usize,
}

/// What the spout has heard about an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Its tree is complete. A rejected input is acked, and is among the dead letters.
    Acked,
    /// It failed or timed out.
    Failed,
    /// Nothing yet: the bolt holds it.
    Pending,
}

impl<In: Tuple, Out: Tuple> BoltTest<In, Out> {
    /// Tests a bolt that has no keyed state, under the name `bolt`.
    pub fn new<B: Bolt<In = In, Out = Out, State: GroupedBy<NoKey>>>(bolt: B) -> Self {
        Self::with(|input| input.then("bolt", bolt))
    }

    /// Tests whatever `build` makes of the input: a keyed bolt, one with ticks, or several.
    ///
    /// # Panics
    ///
    /// If that is not a valid topology.
    #[track_caller]
    pub fn with(build: impl for<'t> FnOnce(Stream<'t, In>) -> Stream<'t, Out>) -> Self {
        let (topology, feed) = (Topology::new(), Feed::<(usize, In)>::new());
        topology.threads(1).reject_limit(1.0);
        let numbered = topology.spout("test-feed", feed.spout());
        let input = numbered.map("test-input", |(_, input)| input.clone());
        let emitted = build(input).collect("test-output");
        Self {
            run: TestRun::start(topology).unwrap_or_else(|error| panic!("{error}")),
            feed,
            emitted,
            sent: 0,
        }
    }

    /// Sends an input, and lets the bolt deal with it.
    pub fn send(&mut self, input: In) -> Verdict {
        self.feed.send([(self.sent, input)]);
        self.sent += 1;
        self.run.settle();
        self.verdicts()[self.sent - 1]
    }

    /// What has become of each input so far, in the order in which they were sent.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::Pending; self.sent];
        for (inputs, verdict) in [
            (self.feed.acked(), Verdict::Acked),
            (self.feed.failed(), Verdict::Failed),
        ] {
            inputs
                .iter()
                .for_each(|&(number, _)| verdicts[number] = verdict);
        }
        verdicts
    }

    /// Takes what has been emitted since the last call.
    pub fn emitted(&self) -> Vec<Out> {
        self.emitted.take()
    }

    /// Ends the input, so that the bolt flushes and closes.
    #[track_caller]
    pub fn finish(&mut self) -> Result<Summary, Error> {
        self.feed.end();
        self.run.finish()
    }
}

impl<In, Out> Deref for BoltTest<In, Out> {
    type Target = TestRun;

    fn deref(&self) -> &TestRun {
        &self.run
    }
}
