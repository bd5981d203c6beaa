//! A topology does on a cluster what it does in one process.

use std::collections::{BTreeMap, BTreeSet};

use rainband::cluster::model::Status;
use rainband_chaos::{Event, PARTITIONS, Passage, Tally};
use serde_json::{Value, json};

use crate::bed::{Bed, NODES, Store};
use crate::subject::Subject;

const LENGTH: u64 = 100;
const PYTHON: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../crates/cli/templates/python"
);

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_carries_every_grouping_between_workers_until_the_input_ends() {
    let bed = Bed::start(Store::Directory);
    for (kind, is_exact) in [("groupings", true), ("groupings-in-trees", false)] {
        let (client, subject) = (bed.client(0), Subject::new(&bed, kind, kind));
        subject.ledger.book().input.length = LENGTH;
        subject.ledger.book().input.has_ended = true;
        let options = format!("--workers 3 --with {PYTHON}/price.py --with {PYTHON}/multilang.py");
        client.order(&subject.submit(&options));
        let finished = client.topology_in(kind, Status::Finished);
        assert!(finished.workers.iter().all(|worker| worker.pid.is_none()));

        let book = subject.ledger.book();
        let mut by_component = BTreeMap::<_, Vec<_>>::new();
        for passage in &book.passages {
            by_component
                .entry(passage.component.as_str())
                .or_default()
                .push(passage);
        }
        assert_eq!(by_component.len(), 11, "{:?}", by_component.keys());
        for (grouping, passages) in by_component {
            check_readers(grouping, &passages, is_exact);
            let crosses = passages.iter().any(|it| it.from.process != it.to.process);
            assert_eq!(
                crosses,
                grouping != "local",
                "whether {grouping} crosses workers"
            );
            if is_exact {
                check_order(grouping, &passages);
            }
        }

        let priced = book
            .texts
            .iter()
            .map(|text| serde_json::from_str::<Value>(text).unwrap().to_string());
        let expected = events()
            .map(|it| json!({"product": it.partition, "amount": 2 * it.offset}).to_string());
        assert_eq!(BTreeSet::from_iter(priced), BTreeSet::from_iter(expected));
        assert!(!is_exact || book.texts.len() == events().count());
    }
}

fn events() -> impl Iterator<Item = Event> {
    (0..PARTITIONS)
        .flat_map(|partition| (0..LENGTH).map(move |offset| Event::at(partition, offset)))
}

/// Each event must have reached the tasks that its grouping names.
fn check_readers(grouping: &str, passages: &[&Passage], is_exact: bool) {
    let mut of_event = BTreeMap::<_, Vec<_>>::new();
    let mut of_key = BTreeMap::<_, BTreeSet<_>>::new();
    for Passage { event, to, .. } in passages {
        of_event.entry(*event).or_default().push(to.task);
        of_key.entry(event.key).or_default().insert(to.task);
    }
    assert!(
        of_event.keys().copied().eq(events()),
        "{grouping} has lost events"
    );
    for (event, mut readers) in of_event {
        let mut expected = match grouping {
            "all" => vec![0, 1, 2],
            "global" => vec![0],
            "direct" => vec![event.offset as usize % 3],
            "custom" => vec![event.partition % 3, (event.partition + 1) % 3],
            _ if is_exact => vec![readers[0]],
            _ => continue,
        };
        expected.sort();
        readers.sort();
        if !is_exact {
            readers.dedup();
        }
        assert_eq!(readers, expected, "{grouping}: {event:?}");
    }
    let most_for_a_key = of_key.values().map(BTreeSet::len).max().unwrap();
    match grouping {
        "fields" => assert_eq!(most_for_a_key, 1),
        "partial_key" => assert!(most_for_a_key <= 2),
        "shuffle" => assert!(most_for_a_key > 1),
        _ => {}
    }
}

/// From one task to another, a partition's events must keep their order.
fn check_order(grouping: &str, passages: &[&Passage]) {
    let mut last = BTreeMap::new();
    for Passage {
        event, from, to, ..
    } in passages
    {
        let before = last.insert((from, to, event.partition), event.offset);
        assert!(
            before < Some(event.offset),
            "{grouping}: {event:?} after {before:?}"
        );
    }
}

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_answers_for_state_functions_logs_and_dead_letters_through_any_node() {
    let bed = Bed::start(Store::Directory);
    let subject = Subject::exactly_once(&bed, "counts");
    subject.ledger.book().input.length += 2500;
    subject.finish();
    let tallies = subject.ledger.book().tallies.clone();
    for client in NODES.map(|node| bed.client(node)) {
        // Enough keys that each worker owns some.
        for (key, tally) in tallies.iter().step_by(10) {
            assert_eq!(
                client.get::<[[u64; 1]; 1]>(&format!("/drpc/counts/{key}")),
                [[tally.count]]
            );
            let mut state: Value = client.get(&format!(
                "/topologies/counts/api/components/tally/state?key={key}"
            ));
            assert_eq!(
                &serde_json::from_value::<Tally>(state["value"].take()).unwrap(),
                tally
            );
        }
        subject.check_dead_letters(&client);
        let logs = client.run("logs counts").unwrap().out;
        assert!(
            NODES
                .iter()
                .all(|&node| logs.contains(&crate::bed::name(node))),
            "{logs}"
        );
    }
}
