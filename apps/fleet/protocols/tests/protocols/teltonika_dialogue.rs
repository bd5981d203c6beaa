//! Teltonika's framing and replies.

use fleet_protocols::teltonika::{Session, hear_datagram};
use fleet_protocols::{Dialogue, Format, MOST_FRAME_BYTES, Protocol, Settings, describe};
use serde_json::json;

use crate::gateway::Log;
use crate::wire::bytes;
use crate::wire::teltonika::{IMEI, data, datagram, login, packet, record};

type Connection = crate::gateway::Connection<Session>;

fn records(count: usize) -> Vec<u8> {
    data(0x8E, &vec![record(&[(239, "01")]); count])
}

#[test]
fn frames_may_be_joined_and_cut_anywhere() {
    let text = packet(&bytes("0c 01 06 00000002 4f4b 01"));
    let stream = [
        vec![0xFF],
        login(),
        packet(&records(2)),
        vec![0xFF],
        text,
        packet(&records(1)),
    ];
    let connection = Connection::after_any_cuts(&stream.concat());
    assert_eq!(connection.replies, bytes("01 00000002 00000001"));
    let (packet, life) = (Format::Teltonika, Format::Heartbeat);
    assert_eq!(connection.log.formats(), [packet, life, life, packet]);
    assert_eq!(connection.log.fixes(&Settings::default()).len(), 3);
    assert_eq!(connection.log.asked, [IMEI]);
    assert!(connection.session.is_admitted() && connection.unread.is_empty());
}

#[test]
fn a_flood_of_keepalives_is_one_heartbeat() {
    let connection = Connection::after(&[login(), vec![0xFF; 1000]].concat());
    assert_eq!(connection.log.formats(), [Format::Heartbeat]);
}

#[test]
fn a_wrong_crc_is_answered_with_zero() {
    let mut spoiled = packet(&records(2));
    spoiled[20] ^= 1;
    let connection = Connection::after(&[login(), spoiled, packet(&records(1))].concat());
    assert_eq!(connection.replies, bytes("01 00000000 00000001"));
    assert_eq!(connection.log.kept, [(Format::Teltonika, records(1))]);
}

#[test]
fn a_right_crc_is_enough_to_be_kept() {
    let connection = Connection::after(&[login(), packet(&bytes("08 03 abcdef 03"))].concat());
    assert_eq!(connection.replies, bytes("01 00000003"));
    let (_, errors) = connection.log.decode(&Settings::default());
    assert!(errors[0].contains("within record 1 of 3"), "{errors:?}");
}

#[test]
fn strangers_and_removed_devices_are_cut_off() {
    let mut stranger = Connection::default();
    stranger.log.strangers.push(IMEI);
    assert!(
        stranger
            .refusal(&[login(), packet(&records(1))].concat())
            .contains(IMEI)
    );
    assert_eq!(stranger.replies, [0]);
    assert!(!stranger.session.is_admitted() && stranger.log.kept.is_empty());

    let mut removed = Connection::after(&login());
    removed.log.strangers.push(IMEI);
    assert!(removed.refusal(&packet(&records(1))).contains(IMEI));
    assert_eq!(removed.replies, [1]);
    assert!(removed.log.kept.is_empty());
}

#[test]
fn what_breaks_the_protocol_is_refused_at_once() {
    assert!(
        Connection::default()
            .refusal(&packet(&records(1)))
            .contains("before the login")
    );
    for (input, cause) in [
        (b"G".to_vec(), "no Teltonika"),
        (bytes("0015"), "no Teltonika"),
        (bytes("000001"), "no Teltonika"),
        (bytes("0002 4142"), "IMEI"),
        (bytes("00000000 0000fff5"), "at most 65536"),
        (packet(&bytes("07 01 01")), "codec id 07"),
        (packet(&[8]), "too short"),
    ] {
        let refusal = Connection::after(&login()).refusal(&input);
        assert!(refusal.contains(cause), "{refusal}");
    }
    let longest = packet(&vec![8; MOST_FRAME_BYTES - 12]);
    assert_eq!(
        Connection::after(&[login(), longest].concat())
            .log
            .kept
            .len(),
        1
    );
}

#[test]
fn only_a_whole_datagram_of_a_registered_device_is_answered() {
    let (mut log, mut reply) = (Log::default(), Vec::new());
    let whole = datagram(&records(2));
    let mut miscounted = whole.clone();
    *miscounted.last_mut().unwrap() = 3;
    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    for bad in cut.chain([miscounted, [&whole[..], &[0]].concat()]) {
        assert!(hear_datagram(&bad, &mut log, &mut reply).is_err());
    }
    hear_datagram(&whole, &mut log, &mut reply).unwrap();
    log.strangers.push(IMEI);
    assert!(hear_datagram(&whole, &mut log, &mut reply).is_err());
    assert_eq!(reply, bytes("0005 cafe 01 2a 02"));
    assert_eq!(log.kept, [(Format::Teltonika, records(2))]);
}

#[test]
fn a_description_names_each_frame() {
    let describe = |frames: &[u8]| describe(Protocol::Teltonika, frames, &Settings::default());
    assert_eq!(
        describe(&[login(), vec![0xFF]].concat()).unwrap(),
        json!({"frames": [{"kind": "login", "imei": IMEI}, {"kind": "keepalive"}], "records": []})
    );
    let both = describe(&[datagram(&records(1)), packet(&records(2))].concat()).unwrap();
    assert_eq!(both["frames"][0]["transport"], "udp");
    assert_eq!(both["frames"][1]["transport"], "tcp");
    assert_eq!(both["records"].as_array().unwrap().len(), 3);

    let check_value = bytes("00000000 00000009 313233343536373839 00001234");
    assert_eq!(
        describe(&check_value).unwrap_err().to_string(),
        "wrong checksum: the packet has CRC 1234, but its data gives BB3D"
    );
    assert!(describe(&check_value[..12]).is_err() && describe(&[]).is_err());
}
