//! Named streams, and bolts with several inputs.

use rainband::testing::Feed;
use rainband::{Local, StreamId};

use crate::support::*;

const ODD: StreamId<u32> = StreamId::new("odd");
const THIRDS: StreamId<u32> = StreamId::new("thirds");
const NAMES: StreamId<String> = StreamId::new("names");

#[test]
fn each_named_stream_has_its_own_type_and_readers() {
    let t = topology();
    let numbers = t.spout("in", Feed::of(1..=4).spout());
    let split = numbers.flat_map("split", |&n, out| {
        out.emit_to(NAMES, format!("#{n}"));
        match n % 2 {
            0 => out.emit(n),
            _ => out.emit_to(ODD, n),
        }
    });
    let (even, odd) = (split.collect("even"), split.stream(ODD).collect("odd"));
    let names = ["names", "copies"].map(|name| split.stream(NAMES).collect(name));
    run(t);
    assert_eq!((even.take(), odd.take()), (vec![2, 4], vec![1, 3]));
    for names in names {
        assert_eq!(names.take(), ["#1", "#2", "#3", "#4"]);
    }
}

#[test]
fn a_stream_that_nobody_reads_completes_its_trees() {
    let (t, feed) = (topology(), Feed::of([1]));
    t.spout("in", feed.spout()).flat_map("split", |&n, out| {
        out.emit(n);
        out.emit_to(ODD, n);
    });
    run(t);
    assert_eq!(feed.acked(), [1]);
}

#[test]
fn a_tuple_of_the_wrong_type_for_its_stream_is_rejected() {
    let t = topology();
    let numbers = t.spout("in", Feed::of([1]).spout());
    let split = numbers.flat_map::<()>("split", |_, out| out.emit_to(StreamId::new("odd"), 'x'));
    split.stream(ODD).collect("odd");
    let mut run = start(t);
    run.finish().unwrap();
    assert_eq!(causes(&run), ["stream `odd` carries `u32`, not this type"]);
}

#[test]
fn a_bolt_with_several_inputs_knows_where_each_tuple_came_from() {
    let (t, log) = (topology(), shared::<Log<_>>());
    let left = t.spout("left", Feed::of([1]).spout());
    let two_streams = spout(|_, out| {
        out.emit(2);
        out.emit_to(ODD, 3, Some(()));
        more_if(false)
    });
    let right = t.spout("right", two_streams);
    let merge = bolt(move |hook, out| {
        match (hook, out.origin()) {
            (Hook::Execute(n), Some(from)) => {
                log.push(format!("{n} {}/{}", from.component, from.stream));
            }
            (_, origin) => assert_eq!(origin, None),
        }
        Ok(())
    });
    t.bolt("merge", merge)
        .input(left.shuffle())
        .input(right.global())
        .input(right.stream(ODD).all());
    run(t);
    let expected = ["1 left/default", "2 right/default", "3 right/odd"];
    assert_eq!(sorted(log.take()), expected);
}

#[test]
fn a_bolt_stays_open_until_all_of_its_inputs_have_ended() {
    let (t, late) = (topology(), Feed::new());
    let merged = t
        .bolt("merge", stamp())
        .input(t.spout("early", Feed::of([1]).spout()).shuffle())
        .input(t.spout("late", late.spout()).shuffle())
        .collect("out");
    let mut run = start(t);
    late.send([2]);
    late.end();
    run.finish().unwrap();
    assert_eq!(merged.take(), [(0, 1), (0, 2)]);
}

#[test]
fn order_holds_across_streams_that_one_bolt_merges() {
    const COUNT: u32 = 5000;
    let stream_of = |n: u32| {
        let streams = [StreamId::DEFAULT, ODD, THIRDS];
        streams[fastrand::Rng::with_seed(u64::from(n / 2)).usize(..3)]
    };
    let t = topology();
    let from_spout = spout(move |n, out| {
        match n % 5 {
            0 => out.emit(n),
            _ => out.emit_to(stream_of(n), n, Some(())),
        }
        more_if(n + 1 < COUNT)
    });
    let from_spout = *t.spout("spout", from_spout);
    let numbers = t.spout("in", Feed::of(0..COUNT).spout());
    let from_bolt = numbers.flat_map("bolt", move |&n, out| match n % 5 {
        0 => out.emit(n),
        _ => out.emit_to(stream_of(n), n),
    });
    let outputs = [("a", from_spout), ("b", from_bolt)].map(|(name, sender)| {
        t.bolt(name, stamp())
            .parallelism(2)
            .input(sender.shuffle())
            .input(sender.stream(ODD).fields(|n| n))
            .input(sender.stream(THIRDS).global())
            .collect(&format!("{name}-out"))
    });
    run(t);
    for output in outputs {
        let (arrived, mut latest) = (output.take(), [None; 2]);
        assert_eq!(arrived.len(), COUNT as usize);
        for (task, n) in arrived {
            assert!(latest[task].replace(n) < Some(n), "{n} was overtaken");
        }
    }
}

#[test]
fn streams_that_are_grouped_alike_keep_their_order_their_origins_and_their_trees() {
    const COUNT: u32 = 5000;
    let stream_of = |n: u32| {
        [
            ("default", StreamId::DEFAULT),
            ("odd", ODD),
            ("thirds", THIRDS),
        ][fastrand::Rng::with_seed(n.into()).usize(..3)]
    };
    let (t, feed) = (topology(), Feed::of(0..COUNT));
    let sender = t
        .spout("in", feed.spout())
        .flat_map("deal", move |&n, out| match stream_of(n) {
            ("default", _) => out.emit(n),
            (_, stream) => out.emit_to(stream, n),
        });
    let reader = || {
        bolt_with(move |hook, (), out| {
            if let Hook::Execute(n) = hook {
                if n == 77 || out.origin().unwrap().stream != stream_of(n).0 {
                    return Err(rainband::Failure::reject(n));
                }
                out.emit((out.task_id().index(), n));
            }
            Ok(())
        })
    };
    let streams = [sender, sender.stream(ODD), sender.stream(THIRDS)];
    let [one, two] = [("one", 1), ("two", 2)].map(|(name, tasks)| {
        let reader = t.bolt(name, reader()).parallelism(tasks);
        let reader = (streams.iter()).fold(reader, |reader, it| reader.input(it.shuffle()));
        reader.collect(&format!("{name}-out"))
    });
    let odd = sender.stream(ODD).collect("odd");
    let mut run = start(t);
    run.finish().unwrap();

    assert_eq!(causes(&run), ["77", "77"]);
    for arrived in [one.take(), two.take()] {
        assert_eq!(arrived.len(), COUNT as usize - 1);
        let mut latest = [None; 2];
        for (task, n) in arrived {
            assert!(latest[task].replace(n) < Some(n), "{n} was overtaken");
        }
    }
    let is_odd = |&n: &u32| stream_of(n).0 == "odd";
    assert_eq!(odd.take(), Vec::from_iter((0..COUNT).filter(is_odd)));
    assert_eq!(sorted(feed.acked()), Vec::from_iter(0..COUNT));
}

#[test]
fn a_local_value_travels_without_serde() {
    let (t, (reply, replies)) = (topology(), std::sync::mpsc::channel());
    let requests = t.spout("in", Feed::of([(7, Local(reply))]).spout());
    requests.for_each("answer", |(n, reply)| {
        reply.send(n * 6).map_err(rainband::Failure::stop)
    });
    run(t);
    assert_eq!(replies.try_recv(), Ok(42));
}
