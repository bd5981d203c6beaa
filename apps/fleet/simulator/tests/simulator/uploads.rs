use fleet_protocols::{Badge, Fix, Millis, Protocol};

use crate::gateway::Run;

/// Each of the eight dialects twice, around depots in all quarters of the globe.
const MIXED: &str = "--vehicles 16 --companies 9 --together --for 1s --backlog 5m";

fn times(fixes: &[Fix]) -> Vec<Millis> {
    fixes.iter().map(|fix| fix.time).collect()
}

#[test]
fn every_dialect_tells_of_the_same_drive() {
    let reference = Run::of(&format!("{MIXED} --protocol teltonika-8e"), false);
    let mixed = Run::of(MIXED, false);
    assert_eq!(
        (mixed.summary.fixes, mixed.summary.acknowledged),
        (16 * 301, 16 * 301)
    );
    assert_eq!(mixed.arrivals.len(), 16);
    for ((member, heard), expected) in mixed
        .members
        .iter()
        .zip(mixed.distinct())
        .zip(reference.distinct())
    {
        assert_eq!(
            times(&heard),
            Vec::from_iter((-300..=0).map(|second| second * 1000))
        );
        assert_eq!(heard[0].badge, Some(Badge::of(&member.badge)), "{member:?}");
        for (heard, expected) in heard.iter().zip(expected) {
            assert_eq!(heard.badge, expected.badge);
            if member.protocol == Protocol::Jt808 && heard.badge.is_some() {
                continue;
            }
            let (at, expected_at) = (heard.position.unwrap(), expected.position.unwrap());
            let is_alike = at.lat.abs_diff(expected_at.lat) <= 5
                && at.lon.abs_diff(expected_at.lon) <= 5
                && heard.speed.unwrap().0.abs_diff(expected.speed.unwrap().0) <= 55
                && heard
                    .odometer_m
                    .unwrap()
                    .abs_diff(expected.odometer_m.unwrap())
                    < 100
                && (heard.heading, heard.altitude_m) == (expected.heading, expected.altitude_m)
                && heard.rpm.is_none_or(|_| heard.rpm == expected.rpm)
                && heard
                    .ignition
                    .is_none_or(|_| heard.ignition == expected.ignition);
            assert!(is_alike, "{member:?}\n{heard:?}\n{expected:?}");
        }
    }
}

#[test]
fn what_is_not_answered_is_sent_again_unchanged() {
    let run = Run::of(MIXED, true);
    assert_eq!(
        (run.summary.acknowledged, run.summary.unacknowledged),
        (16 * 301, 0)
    );
    assert!(
        run.summary.reconnects >= 14 && run.summary.resends >= 16,
        "{}",
        run.summary
    );
    assert!(run.arrivals.iter().all(|fixes| fixes.len() > 301));
    assert!(run.distinct().iter().all(|fixes| fixes.len() == 301));
}

#[test]
fn newest_first_sends_the_same_past_backwards() {
    let line = "--vehicles 1 --protocol teltonika-16 --for 1s --backlog 1m --history 1h";
    let forwards = Run::of(line, false);
    let mut backwards = Run::of(&format!("{line} --newest-first"), false);
    assert_eq!(forwards.arrivals[0].len(), 240 + 60 + 1);
    assert_eq!(forwards.summary.fixes, 301);
    assert!(forwards.arrivals[0].is_sorted());
    backwards.arrivals[0].reverse();
    assert_eq!(forwards.arrivals, backwards.arrivals);
}

#[test]
fn padding_fills_each_packet_to_its_size_and_changes_no_fix() {
    let line =
        "--vehicles 5 --protocol teltonika-8e --fix-every 25ms --upload-every 100ms --for 300ms";
    let plain = Run::of(line, false);
    let padded = Run::of(&format!("{line} --packet-bytes 1000"), false);
    assert_eq!(plain.distinct(), padded.distinct());
    let (logins, packets) = (5 * 17, 5 * 12);
    assert_eq!(
        (padded.summary.uploads, padded.summary.fixes),
        (15, packets)
    );
    assert_eq!(padded.summary.bytes, logins + packets * 1000);
    for fixes in padded.distinct() {
        assert!((200..300).contains(&fixes[11].time));
    }
}

#[test]
fn udp_devices_tell_their_answers_apart_on_shared_sockets() {
    let run = Run::of("--vehicles 600 --protocol teltonika-udp --for 1s", false);
    assert_eq!((run.summary.acknowledged, run.arrivals.len()), (600, 600));
}
