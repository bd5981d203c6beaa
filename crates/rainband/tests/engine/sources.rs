//! Sources: partitions, positions and commits.

use rainband::{Failure, Guarantee, Next, Records, Source, Stream, Topology};

use crate::support::*;

/// Partition `p` holds the `length` numbers from `100 * p`, and gives two of them to a read.
#[derive(Clone, Copy)]
struct Numbers {
    partitions: u32,
    length: u32,
    /// What a partition says when it has no more.
    at_end: Next,
    garbled: Option<u32>,
    /// Runs after each read, with the number of reads so far.
    fault: fn(u64) -> Result<(), Failure>,
    reads: &'static Counter,
    opens: &'static Log<(u32, Option<u32>)>,
    commits: &'static Log<u32>,
}

impl Numbers {
    fn new(partitions: u32, length: u32) -> Self {
        Self {
            partitions,
            length,
            at_end: Next::Done,
            garbled: None,
            fault: |_| Ok(()),
            reads: shared(),
            opens: shared(),
            commits: shared(),
        }
    }

    fn add_to(self, t: &Topology, guarantee: Guarantee) -> Stream<'_, u32> {
        *t.guarantee(guarantee).source("in", self).parallelism(1)
    }
}

impl Source for Numbers {
    type Out = u32;
    type Partition = u32;
    /// The next number.
    type Position = u32;
    type Reader = u32;

    fn partitions(&self) -> Result<Vec<u32>, Failure> {
        Ok((0..self.partitions).collect())
    }

    fn open(&self, &partition: &u32, from: Option<u32>) -> Result<u32, Failure> {
        self.opens.push((partition, from));
        Ok(from.unwrap_or(100 * partition))
    }

    fn read(&self, next: &mut u32, records: &mut Records<u32>) -> Result<Next, Failure> {
        let end = *next / 100 * 100 + self.length;
        for n in *next..end.min(*next + 2) {
            match self.garbled == Some(n) {
                true => records.reject(&n, "garbled"),
                false => records.push(n),
            }
            *next = n + 1;
        }
        (self.fault)(self.reads.bump())?;
        Ok(if *next < end { Next::More } else { self.at_end })
    }

    fn position(&self, next: &u32) -> u32 {
        *next
    }

    fn committed(&self, _: &u32, position: u32) {
        self.commits.push(position);
    }

    fn is_finite(&self) -> bool {
        self.at_end == Next::Done
    }
}

#[test]
fn each_partition_is_read_once_and_in_order_by_any_number_of_tasks() {
    for tasks in [1, 2, 7] {
        let (t, source) = (topology(), Numbers::new(5, 99));
        let numbers = source.add_to(&t, Guarantee::AtLeastOnce);
        let numbers = numbers.parallelism(tasks).collect("out");
        run(t);
        let mut numbers = numbers.take();
        numbers.sort_by_key(|n| n / 100);
        assert_eq!(numbers, sorted((0..500).filter(|n| n % 100 < 99)));
        assert_eq!(source.opens.len(), 5);
        let commits = source.commits.take();
        assert!((0..5).all(|p| commits.contains(&(100 * p + 99))));
    }
}

#[test]
fn finite_partitions_are_read_one_after_another_and_endless_ones_in_turn() {
    for (at_end, expected) in [
        (Next::Done, [0, 1, 2, 3, 100, 101, 102, 103]),
        (Next::After(SECOND), [0, 1, 100, 101, 2, 3, 102, 103]),
    ] {
        let (t, mut source) = (topology(), Numbers::new(2, 4));
        source.at_end = at_end;
        let numbers = source.add_to(&t, Guarantee::AtLeastOnce).collect("out");
        let run = start(t);
        assert_eq!(numbers.take(), expected);
        assert_eq!(run.is_finished(), at_end == Next::Done);
    }
}

#[test]
fn a_position_is_committed_only_when_all_before_it_is_acked() {
    let (t, source, tokens) = (topology(), Numbers::new(1, 6), shared());
    let numbers = source.add_to(&t, Guarantee::AtLeastOnce);
    numbers.then("hold", holder(tokens));
    let run = start(t);
    let mut tokens = Vec::from_iter(tokens.take().into_iter().map(Some));
    for (acked, committed) in [(2, 0), (3, 0), (0, 0), (5, 0), (1, 4), (4, 6)] {
        tokens[acked].take().unwrap().ack();
        run.settle();
        assert_eq!(source.commits.take().pop().unwrap_or(0), committed);
    }
}

#[test]
fn a_failed_record_is_replayed_and_holds_back_the_commit() {
    let (t, source, database) = (topology(), Numbers::new(1, 6), shared::<Gate>());
    let numbers = source.add_to(&t, Guarantee::AtLeastOnce);
    let stored = numbers.process("store", move |&n, out| {
        out.emit(n);
        match n {
            3 => database.retry_while_shut(),
            _ => Ok(()),
        }
    });
    let stored = stored.collect("out");
    let mut run = start(t);
    run.advance(60 * SECOND);
    assert_eq!(source.commits.take(), [2]);
    database.open();
    run.finish().unwrap();
    assert_eq!(stored.take(), [0, 1, 2, 4, 5, 3]);
    assert_eq!(source.commits.take(), [6]);
}

#[test]
fn a_stop_commits_nothing_that_is_still_pending() {
    let (t, source, tokens) = (topology(), Numbers::new(1, 4), shared());
    let numbers = source.add_to(&t, Guarantee::AtLeastOnce);
    numbers.then("hold", holder(tokens));
    let mut run = start(t);
    run.stop();
    let mut tokens = tokens.take();
    tokens.drain(..3).for_each(rainband::Token::ack);
    run.finish().unwrap();
    assert_eq!(source.commits.take(), [2]);
}

#[test]
fn at_most_once_commits_as_it_reads_and_tracks_nothing() {
    let (t, source, tokens) = (topology(), Numbers::new(1, 4), shared());
    let numbers = source.add_to(&t, Guarantee::AtMostOnce);
    numbers.then("hold", holder(tokens));
    run(t);
    assert_eq!(source.commits.take(), [2, 4]);
    let tracked = Vec::from_iter(tokens.take().iter().map(|token| token.is_tracked()));
    assert_eq!(tracked, [false; 4]);
}

#[test]
fn after_a_retry_or_a_panic_the_reader_is_opened_again_where_it_was() {
    let (t, mut source) = (topology(), Numbers::new(1, 8));
    source.fault = |read| match read {
        2 => Err(Failure::retry("connection lost")),
        4 | 5 => panic!("oops"),
        _ => Ok(()),
    };
    let numbers = source.add_to(&t, Guarantee::AtLeastOnce).collect("out");
    let mut run = start(t);
    let trouble = run.summary()["in"].trouble.clone();
    assert_eq!(trouble.as_deref(), Some("connection lost"));
    assert!(run.finish().unwrap().is_healthy());
    assert_eq!(numbers.take(), sorted(0..8));
    let opened_at = [None, Some(2), Some(4), Some(4)];
    assert_eq!(source.opens.take(), opened_at.map(|at| (0, at)));
}

#[test]
fn any_other_failure_of_a_read_or_a_third_panic_ends_the_run() {
    let error_with = |fault| {
        let (t, mut source) = (topology(), Numbers::new(1, 8));
        source.fault = fault;
        source.add_to(&t, Guarantee::AtLeastOnce);
        (error_of(t), source.reads.get())
    };
    let gone = ("`in`: gone".to_string(), 1);
    assert_eq!(error_with(|_| Err(Failure::stop("gone"))), gone);
    assert_eq!(error_with(|_| Err(Failure::reject("gone"))), gone);
    let panicked = ("`in`: panicked: oops".to_string(), 3);
    assert_eq!(error_with(|_| panic!("oops")), panicked);
}

#[test]
fn a_garbled_record_is_a_dead_letter_and_is_committed() {
    let (t, mut source) = (topology(), Numbers::new(1, 4));
    source.garbled = Some(1);
    let numbers = source.add_to(&t, Guarantee::AtLeastOnce).collect("out");
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!(numbers.take(), [0, 2, 3]);
    assert_eq!(causes(&run), ["garbled"]);
    assert_eq!(source.commits.take().last(), Some(&4));
}
