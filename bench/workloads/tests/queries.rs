//! The data has the properties that the queries rely on, and the model agrees with another engine.

use workloads::queries::nexmark::{self, Event, Generator};
use workloads::queries::readings::{self, Readings};
use workloads::queries::{Query, Run, Totals, model};

fn most_behind(times: impl Iterator<Item = i64>) -> i64 {
    let behind = times.scan(i64::MIN, |latest, time| {
        *latest = time.max(*latest);
        Some(*latest - time)
    });
    behind.max().unwrap()
}

#[test]
fn readings_are_out_of_order_but_never_late_or_a_gap_apart() {
    assert_eq!(readings::SESSION_GAP_MS % 2, 1);
    for stream in [
        Readings::SLIDING,
        Readings::SESSIONS,
        Readings::LEFT,
        Readings::RIGHT,
    ] {
        let times = (0..100_000).map(|number| stream.event(number).time);
        assert!(times.clone().all(|time| time % 2 == 0));
        assert!((900..readings::DISORDER_MS).contains(&most_behind(times)));
    }
}

#[test]
fn nexmark_events_come_in_order_and_in_proportion() {
    let generator = Generator::<String>::default();
    let events = (0..5_000).map(|number| generator.event(number));
    let mut counts = [0; 3];
    for event in events.clone() {
        match event {
            Event::Person(_) => counts[0] += 1,
            Event::Auction(_) => counts[1] += 1,
            Event::Bid(_) => counts[2] += 1,
        }
    }
    assert_eq!(counts, [100, 300, 4_600]);
    assert_eq!(
        most_behind(events.map(|event| event.time())),
        nexmark::DISORDER_MS
    );
}

#[test]
fn the_tallies_of_all_partitions_add_up_to_the_model() {
    const EVENTS: u64 = 1_001;
    let (run, generator) = (Run::default(), Generator::<String>::default());
    assert!(run.report(EVENTS).is_err());
    run.start();
    for partition in 0..3 {
        let mut tally = run.tally();
        for number in (partition..EVENTS).step_by(3) {
            if let Event::Bid(bid) = generator.event(number) {
                tally.record(&bid);
            }
        }
    }
    let totals = run.report(EVENTS).unwrap().totals;
    assert_eq!(totals, model::expected(Query::Q0, EVENTS));
    assert_ne!(totals, model::expected(Query::Q1, EVENTS));
}

/// A change to the data must be made in Java too; Flink's jobs then give the new figures.
#[test]
fn the_model_has_the_totals_that_flink_reports() {
    for (query, events, outputs, checksum) in [
        (Query::Sliding, 2_001, 118_637, 15689412179759203149),
        (Query::Sessions, 100_001, 63_239, 13122762104728226054),
        (Query::Join, 210_001, 90_677, 9736326932602718958),
        (Query::Q2, 110_001, 394, 2056227816489552106),
        (Query::Q3, 110_001, 440, 422469782028865008),
        (Query::Q4, 110_001, 6_140, 15393548173848856207),
        (Query::Q5, 110_001, 10, 4440272410814228947),
        (Query::Q7, 110_001, 9, 7197452890448533817),
        (Query::Q8, 110_001, 867, 14266288080712434538),
    ] {
        assert_eq!(
            model::expected(query, events),
            Totals { outputs, checksum },
            "{query:?}"
        );
    }
}
