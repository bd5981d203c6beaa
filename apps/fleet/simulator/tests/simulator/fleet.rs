use std::collections::{BTreeMap, BTreeSet};

use fleet_simulator::{roster, run};

use crate::parse;

#[test]
fn the_first_company_owns_half_and_each_other_one_some() {
    let members = roster(&parse("--vehicles 10000 --companies 600").unwrap());
    let mut sizes = BTreeMap::new();
    for member in &members {
        *sizes.entry(member.company.as_str()).or_insert(0) += 1;
    }
    assert_eq!(sizes.remove("company-1"), Some(5000));
    assert_eq!(sizes.len(), 599);
    assert!(sizes.values().all(|size| (8..=9).contains(size)));
}

#[test]
fn identities_and_badges_are_distinct_and_in_their_one_spelling() {
    let members = roster(&parse("--vehicles 1000").unwrap());
    for member in &members {
        assert_eq!(
            member.protocol.identity(&member.identity).as_ref(),
            Ok(&member.identity)
        );
    }
    let identities: BTreeSet<_> = members.iter().map(|member| &member.identity).collect();
    let badges: BTreeSet<_> = members.iter().map(|member| &member.badge).collect();
    assert_eq!((identities.len(), badges.len()), (1000, 1000));
    assert_eq!(members[1].identity, "350000000000014");
}

#[test]
fn bad_options_are_refused_with_their_cause() {
    for (line, cause) in [
        ("--fix-every 2s --upload-every 3s", "a multiple"),
        ("--fix-every 500ms", "whole seconds"),
        ("--vehicles 4 --companies 4", "3 companies at most"),
        ("--packet-bytes 1000", "teltonika-8e"),
        ("--fix-every 0s", "more than zero"),
        ("--fix-every 1500us", "whole milliseconds"),
        ("--history 2years", "366 days"),
        ("--vehicles 0", "1..=1000000"),
    ] {
        let error = match parse(line) {
            Ok(options) => options.check().unwrap_err().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(error.contains(cause), "{line}: {error}");
    }
}

#[test]
fn patience_runs_out_on_a_silent_service() {
    let silent = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let line = format!(
        "--teltonika {} --protocol teltonika-udp --vehicles 3 --fix-every 50ms --for 100ms \
         --backlog 1s --patience 10ms",
        silent.local_addr().unwrap()
    );
    let summary = run(&parse(&line).unwrap()).unwrap();
    assert_eq!(
        (summary.fixes, summary.unacknowledged, summary.uploads),
        (66, 66, 6)
    );
}
