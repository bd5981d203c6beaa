use std::collections::BTreeMap;

use rainband_core::operate::share::{KEY_GROUPS, Profile, Sketch, owner_of_group};

use super::costs::Cost;
use super::tasks::cut;
use super::*;

/// `source` feeds `split` one to one, `count` goes by key, and `sink` is at the head.
fn word_count() -> Profile {
    let sketch = |name: &str| Sketch {
        name: name.into(),
        tasks: 4,
        is_elastic: true,
        ..Sketch::default()
    };
    Profile {
        name: None,
        is_transactional: true,
        functions: Vec::new(),
        components: vec![
            sketch("source"),
            Sketch {
                follows: vec![0],
                ..sketch("split")
            },
            Sketch {
                has_movable_keys: true,
                ..sketch("count")
            },
            Sketch {
                is_at_head: true,
                is_elastic: false,
                stays_with: vec![3],
                ..sketch("sink")
            },
        ],
    }
}

fn costs(components: &[(&str, Cost)]) -> Costs {
    Costs(
        components
            .iter()
            .map(|(name, cost)| (name.to_string(), cost.clone()))
            .collect(),
    )
}

fn busy(tasks: &[f64]) -> Cost {
    Cost {
        tasks: tasks.into(),
        ..Cost::default()
    }
}

#[test]
fn unmeasured_tasks_are_spread_evenly_and_chains_stay_together() {
    let layout = lay_out(
        &word_count(),
        &[4, 4, 4, 1],
        2,
        &BTreeMap::new(),
        &Costs::default(),
    );
    assert_eq!(layout["source"].workers, layout["split"].workers);
    assert_eq!(layout["sink"].workers, [0]);
    for component in ["source", "count"] {
        assert_eq!(
            layout[component].workers.iter().sum::<usize>(),
            2,
            "{layout:?}"
        );
    }
}

#[test]
fn a_sink_with_many_tasks_at_the_head_keeps_no_idle_component_from_there() {
    for (workers, writers) in [(2, 4), (2, 16), (4, 32)] {
        let (counts, old) = ([4, 4, 4, writers], BTreeMap::new());
        for costs in [Costs::default(), costs(&[("count", busy(&[0.0001; 4]))])] {
            let layout = lay_out(&word_count(), &counts, workers, &old, &costs);
            for component in ["source", "split", "count"] {
                let homes = &layout[component].workers;
                let tasks_in = |worker| homes.iter().filter(|&&it| it == worker).count();
                let is_even = (0..workers).all(|worker| tasks_in(worker) == 4 / workers);
                assert!(is_even, "{layout:?}");
            }
        }
    }
}

#[test]
fn one_large_customer_gets_a_task_and_a_worker_nearly_to_itself() {
    let mut key_groups = vec![10; KEY_GROUPS];
    key_groups[100] = 10_240;
    let costs = costs(&[(
        "count",
        Cost {
            key_groups,
            ..busy(&[1.0, 0.2, 0.2, 0.2])
        },
    )]);
    let layout = lay_out(&word_count(), &[4, 4, 4, 1], 2, &BTreeMap::new(), &costs);
    let count = &layout["count"];
    let hot = count.workers[owner_of_group(100, 4, &count.cuts)];
    let beside = (0..KEY_GROUPS)
        .filter(|&group| count.workers[owner_of_group(group, 4, &count.cuts)] == hot);
    assert!(beside.count() < 110, "{count:?}");
    let loads = worker_loads(&layout, 2, &costs, false);
    assert!(loads.iter().all(|&load| load < 0.9), "{loads:?}");
}

#[test]
fn any_sample_gives_each_task_some_groups() {
    let mut rng = fastrand::Rng::with_seed(1);
    for tasks in [1, 2, 3, 7, 64, 1023, 1024] {
        for _ in 0..10 {
            let sample = Vec::from_iter(
                (0..KEY_GROUPS).map(|_| rng.u64(..4) * 100_u64.pow(rng.u32(..100) / 97 * 3)),
            );
            let cuts = cut(&sample, tasks);
            assert_eq!(cuts.len(), tasks - 1);
            assert!(
                [&[0], &cuts[..], &[KEY_GROUPS as u16]]
                    .concat()
                    .is_sorted_by(|a, b| a < b)
            );
        }
    }
}

#[test]
fn parallelism_changes_along_a_chain_and_never_breaks_its_order() {
    let (profile, mut counts) = (word_count(), [4, 4, 4, 1]);
    let wanted = |pairs: &[(&str, usize)]| {
        pairs
            .iter()
            .map(|&(name, tasks)| (name.into(), tasks))
            .collect()
    };
    let notes = set_parallelism(&profile, &mut counts, &wanted(&[("split", 3)])).unwrap();
    assert_eq!((counts, notes.len()), ([3, 3, 4, 1], 1));
    for wrong in [
        &[("source", 3), ("split", 2)][..],
        &[("count", 0)],
        &[("cuont", 2)],
    ] {
        assert!(set_parallelism(&profile, &mut counts.clone(), &wanted(wrong)).is_err());
    }
}

#[test]
fn derived_parallelism_follows_cost_within_the_cores() {
    let costs = costs(&[
        ("split", busy(&[0.1; 4])),
        ("count", busy(&[1.0; 4])),
        ("sink", busy(&[0.9])),
    ]);
    let mut counts = [4, 4, 4, 1];
    let notes = derive_parallelism(&word_count(), &mut counts, &BTreeMap::new(), &costs, 6);
    assert_eq!(counts, [1, 1, 6, 1]);
    assert!(
        notes[1].contains("4.00 of a core") && notes[1].contains("cores allow"),
        "{notes:?}"
    );
}

#[test]
fn seats_are_even_and_stable_through_any_change_of_nodes() {
    let mut rng = fastrand::Rng::with_seed(2);
    let tenant = |workers| Tenant {
        seats: vec![None; workers],
        pinned: None,
        shunned: Vec::new(),
        may_move: true,
    };
    let mut tenants = Vec::from_iter([3, 1, 2, 5, 1].map(tenant));
    tenants[2].pinned = Some("0".into());
    for _ in 0..300 {
        let host = |name: usize| (name.to_string(), rng.u8(..4));
        let hosts = (0..6).map(host).filter(|(_, luck)| *luck > 0);
        let hosts = Vec::from_iter(hosts.map(|(name, luck)| Host {
            name,
            cores: 2,
            is_drained: luck == 1,
        }));
        assign_seats(&hosts, &mut tenants);
        let first = tenants.clone();
        assign_seats(&hosts, &mut tenants);
        assert_eq!(tenants, first);

        let on = |host: &Host| {
            tenants
                .iter()
                .flat_map(|it| it.seats.iter().flatten())
                .filter(|node| **node == host.name)
                .count()
        };
        let open = Vec::from_iter(hosts.iter().filter(|host| !host.is_drained).map(on));
        if let Some((least, most)) = open.iter().min().zip(open.iter().max()) {
            assert!(most - least <= 1, "{tenants:?}");
            assert_eq!(
                open.iter().sum::<usize>(),
                11 + usize::from(hosts[0].name == "0" && !hosts[0].is_drained)
            );
        }
        assert_eq!(
            tenants[2].seats[0].is_some(),
            hosts.iter().any(|host| host.name == "0")
        );
    }
}
