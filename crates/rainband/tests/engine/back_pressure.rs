//! What is in flight stays bounded, however slow the reader.

use rainband::testing::Feed;
use rainband::{Next, Stream, Topology, Tuple};
use rainband_rig::wait_until;

use crate::support::*;

/// A stage and a channel, at their caps, hold about 8,000 tuples each.
const MOST_PER_HOP: u64 = 20_000;

#[derive(Default)]
struct Meter {
    sent: Counter,
    received: Counter,
    most_in_flight: Counter,
}

impl Meter {
    fn send(&self) {
        let in_flight = self.sent.bump() - self.received.get();
        self.most_in_flight.raise_to(in_flight);
    }

    /// Ends the stream in a bolt that has an outage after `prompt` tuples.
    fn stall_after<T: Tuple>(&'static self, stream: Stream<'_, T>, prompt: u64) -> &'static Gate {
        let gate = shared::<Gate>();
        let store = bolt_with::<T, (), ()>(move |hook, (), _| {
            if let Hook::Execute(_) = hook {
                if self.received.get() == prompt {
                    gate.retry_while_shut()?;
                }
                self.received.bump();
            }
            Ok(())
        });
        stream.then("store", store);
        gate
    }

    /// Lets the queues fill and then empty. Returns the most tuples that were in flight.
    fn ride_out(&self, t: Topology, outage: &Gate, total: u64) -> u64 {
        let mut run = start(t);
        run.advance(SECOND);
        outage.open();
        run.finish().unwrap();
        assert_eq!(self.received.get(), total);
        self.most_in_flight.get()
    }
}

#[test]
fn a_stalled_bolt_pauses_every_stage_back_to_the_spout() {
    let (t, meter) = (topology(), shared::<Meter>());
    let flood = spout(move |n, out| {
        meter.send();
        out.emit(n);
        more_if(n + 1 < 300_000)
    });
    let relayed = t.spout("in", flood).map("a", |&n| n).map("b", |&n| n);
    let outage = meter.stall_after(relayed, 100_000);
    let most = meter.ride_out(t, outage, 300_000);
    assert!(most < 3 * MOST_PER_HOP, "{most} in flight");
}

#[test]
fn one_call_to_a_spout_that_emits_a_great_deal_waits() {
    let (t, meter) = (topology(), shared::<Meter>());
    let burst = spout(move |_, out| {
        for n in 0..200_000 {
            meter.send();
            out.emit(n);
        }
        Ok(Next::Done)
    });
    let outage = meter.stall_after(*t.spout("in", burst), 50_000);
    let most = meter.ride_out(t, outage, 200_000);
    assert!(most < MOST_PER_HOP, "{most} in flight");
}

#[test]
fn heavy_tuples_are_bounded_by_their_bytes() {
    const KIB: u64 = 256;
    let (t, meter) = (topology(), shared::<Meter>());
    let heavy = spout(move |n, out| {
        meter.send();
        out.emit("x".repeat(KIB as usize * 1024));
        more_if(n + 1 < 1000)
    });
    let outage = meter.stall_after(t.spout("in", heavy).map("relay", String::clone), 300);
    let most = meter.ride_out(t, outage, 1000);
    assert!(most * KIB < 16 * 1024, "{most} in flight");
}

#[test]
fn one_input_that_emits_a_million_tuples_waits_and_is_acked_after_the_last() {
    let (t, meter, gate) = (topology(), shared::<Meter>(), shared::<Gate>());
    let feed = Feed::of([1_000_000]);
    t.threads(1).timeout(600 * SECOND);
    let numbers = t.spout("in", feed.spout());
    let exploded = numbers.flat_map("explode", move |&count, out| {
        for n in 1..=count {
            meter.send();
            out.emit(n);
        }
    });
    exploded.for_each("store", move |&n| {
        assert_eq!(meter.received.bump(), n);
        if n == 1_000_000 {
            gate.pass();
        }
        Ok(())
    });
    let running = t.start().unwrap();
    wait_until(|| gate.arrivals.get() == 1);
    assert!(feed.acked().is_empty());
    gate.open();
    finish(running).unwrap();
    assert_eq!(feed.acked(), [1_000_000]);
    let most = meter.most_in_flight.get();
    assert!(most < 2 * MOST_PER_HOP, "{most} in flight");
}

#[test]
fn a_paused_spout_still_hears_its_acks() {
    let (t, tokens, feed) = (topology(), shared(), Feed::of(0..100_000));
    let numbers = t.spout("in", feed.spout());
    numbers.then("hold", holder(tokens));
    let never_opens = bolt(|hook, _| match hook {
        Hook::Open => Err(rainband::Failure::retry("down")),
        _ => Ok(()),
    });
    let copies = numbers.flat_map("copy", |&n, out| out.emit_unanchored(n));
    copies.then("store", never_opens);
    let run = start(t);
    let emitted = run.summary()["in"].counts.emitted;
    assert!(emitted < 2 * MOST_PER_HOP);
    tokens.take().remove(0).ack();
    run.settle();
    assert_eq!(feed.acked(), [0]);
}
