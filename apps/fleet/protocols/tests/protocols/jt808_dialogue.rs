//! JT/T 808's framing and replies.

use fleet_protocols::jt808::Session;
use fleet_protocols::{Dialogue, Format, MOST_FRAME_BYTES, Protocol, Settings, describe};

use crate::wire::bytes;
use crate::wire::jt808::*;

type Connection = crate::gateway::Connection<Session>;

fn report() -> Vec<u8> {
    position(0, 3, "240301080000", "")
}

fn heartbeat(serial: u16) -> Vec<u8> {
    message(0x0002, OF_2013, serial, &[])
}

/// A batch of three reports in three pieces.
fn pieces(time: &str) -> Vec<Vec<u8>> {
    let body = batch(&vec![position(0, 3, time, ""); 3]);
    body.chunks(35).map(<[u8]>::to_vec).collect()
}

#[test]
fn frames_may_be_joined_and_cut_anywhere() {
    for phone in [OF_2013, OF_2019] {
        let stream = [
            message(0x0100, phone, 1, &[0; 37]),
            message(0x0102, phone, 2, b"any"),
            message(0x0002, phone, 0x7D7E, &[]),
            message(0x0200, phone, 4, &report()),
            message(0x0001, phone, 5, &bytes("0000 8003 00")),
            message(0x0900, phone, 6, b"vendor"),
            message(0x0200, phone, 7, b"short"),
            message_with(0x0200, 1 << 10, phone, &[8], &report()),
            message(0x0003, phone, 9, &[]),
        ];
        let replies = [
            message(
                0x8100,
                phone,
                0,
                &[&[0, 1, 0], IDENTITY.as_bytes()].concat(),
            ),
            answer(phone, 1, 2, 0x0102, 0),
            answer(phone, 2, 0x7D7E, 0x0002, 0),
            answer(phone, 3, 4, 0x0200, 0),
            answer(phone, 4, 6, 0x0900, 3),
            answer(phone, 5, 7, 0x0200, 2),
            answer(phone, 6, 8, 0x0200, 3),
            answer(phone, 7, 9, 0x0003, 0),
        ];
        let connection = Connection::after_any_cuts(&stream.concat());
        assert_eq!(connection.replies, replies.concat());
        assert_eq!(connection.log.asked, [IDENTITY]);
        let (fixes, errors) = connection.log.decode(&Settings::default());
        assert_eq!((fixes.len(), errors.len()), (1, 1));
        assert!(connection.session.is_admitted() && connection.unread.is_empty());
    }
}

#[test]
fn noise_and_bad_frames_cost_only_themselves() {
    let good = heartbeat(1);
    let mut spoiled = heartbeat(2);
    spoiled[5] ^= 1;
    let mislabelled = seal(&bytes("0002 0005 013912345678 0002"));
    let noises = [
        &b"\r\n"[..],
        b"~",
        b"~~~",
        b"a~b",
        b"~}",
        &spoiled,
        &mislabelled,
        &good[..9],
    ];
    for noise in noises {
        let connection = Connection::after_any_cuts(&[noise, &good, noise, &good].concat());
        let replies = [0, 1].map(|serial| answer(OF_2013, serial, 1, 0x0002, 0));
        assert_eq!(connection.replies, replies.concat(), "{noise:02x?}");
    }
}

#[test]
fn an_endless_frame_is_refused() {
    let mut connection = Connection::after(b"~");
    connection.send(&vec![0; MOST_FRAME_BYTES - 1]).unwrap();
    assert!(connection.refusal(&[0]).contains("at most 65536"));
}

#[test]
fn the_bit_of_2019_over_a_header_of_2013_is_seen_through() {
    let connection = Connection::after(&message_with(0x0200, 1 << 14, OF_2013, &[1], &report()));
    assert_eq!(connection.replies, answer(OF_2013, 0, 1, 0x0200, 0));
    assert_eq!(connection.log.fixes(&Settings::default()).len(), 1);
}

#[test]
fn each_frame_goes_to_its_own_phone() {
    let imeis = [
        "01 00000490154203237518",
        &format!("{:x}", 49_015_420_323_751_u64),
    ];
    let frames = [OF_2013, imeis[0], imeis[1], OF_2013].map(|phone| message(0x0002, phone, 1, &[]));
    let imei = "490154203237518";
    assert_eq!(
        Connection::after(&frames.concat()).log.senders,
        [IDENTITY, imei, imei, IDENTITY]
    );
}

#[test]
fn strangers_and_removed_devices_are_refused() {
    for (id, refusal) in [
        (0x0100, message(0x8100, OF_2013, 0, &[0, 9, 4])),
        (0x0102, answer(OF_2013, 0, 9, 0x0102, 1)),
        (0x0200, answer(OF_2013, 0, 9, 0x0200, 1)),
    ] {
        let mut stranger = Connection::default();
        stranger.log.strangers.push(IDENTITY);
        assert!(
            stranger
                .refusal(&message(id, OF_2013, 9, &report()))
                .contains(IDENTITY)
        );
        assert_eq!(stranger.replies, refusal);
        assert!(!stranger.session.is_admitted() && stranger.log.kept.is_empty());
    }
    let mut removed = Connection::after(&heartbeat(1));
    removed.log.strangers.push(IDENTITY);
    assert!(removed.refusal(&heartbeat(2)).contains(IDENTITY));
    assert_eq!(removed.log.formats(), [Format::Heartbeat]);
}

#[test]
fn parts_are_answered_once_the_whole_is_kept() {
    let pieces = pieces("240301080000");
    for serials in [[7, 8, 9], [0xFFFF, 0, 1], [7, 7, 7]] {
        let frames = [0, 1, 2].map(|at| part(OF_2013, serials[at], at as u16 + 1, 3, &pieces[at]));
        let mut connection = Connection::after(&frames[..2].concat());
        assert!(connection.replies.is_empty() && connection.log.kept.is_empty());
        connection.send(&frames[2]).unwrap();
        let replies = [0, 1, 2].map(|at| answer(OF_2013, at as u16, serials[at], 0x0704, 0));
        assert_eq!(connection.replies, replies.concat());
        assert_eq!(connection.log.fixes(&Settings::default()).len(), 3);

        let described = describe(Protocol::Jt808, &frames.concat(), &Settings::default()).unwrap();
        assert_eq!(described["records"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn a_heartbeat_may_come_between_parts() {
    let pieces = pieces("240301080000");
    let part =
        |serial, index: u16| part(OF_2013, serial, index, 3, &pieces[usize::from(index) - 1]);
    let connection =
        Connection::after(&[part(1, 1), heartbeat(2), part(3, 2), part(4, 3)].concat());
    assert_eq!(connection.log.fixes(&Settings::default()).len(), 3);
}

#[test]
fn missing_parts_are_asked_for() {
    let pieces = pieces("240301080000");
    for (phone, request) in [(OF_2013, "0007 01 0002"), (OF_2019, "0007 0001 0002")] {
        let frames = [0, 1, 2].map(|at| part(phone, 7 + at, at + 1, 3, &pieces[usize::from(at)]));
        let mut connection = Connection::after(&[&frames[0][..], &frames[2]].concat());
        assert_eq!(
            connection.replies,
            message(0x8003, phone, 0, &bytes(request))
        );
        connection.send(&frames[1]).unwrap();
        assert_eq!(connection.log.fixes(&Settings::default()).len(), 3);
    }
}

#[test]
fn parts_of_two_messages_are_not_mixed() {
    let (first, second) = (pieces("240301080000"), pieces("240301090000"));
    let mut connection = Connection::after(&part(OF_2013, 1, 1, 3, &first[0]));
    for (serial, index) in [(5, 2), (6, 3)] {
        connection
            .send(&part(
                OF_2013,
                serial,
                index,
                3,
                &second[usize::from(index) - 1],
            ))
            .unwrap();
    }
    assert!(connection.log.kept.is_empty());
    connection
        .send(&part(OF_2013, 4, 1, 3, &second[0]))
        .unwrap();
    assert_eq!(connection.log.kept[0].1[2..], second.concat());
}

#[test]
fn the_memory_for_parts_is_bounded() {
    for (index, total) in [(0, 2), (3, 2), (1, 0), (1, 65)] {
        let connection = Connection::after(&part(OF_2013, 1, index, total, b"x"));
        assert_eq!(connection.replies, answer(OF_2013, 0, 1, 0x0704, 2));
    }
    let starts = [10, 20, 30].map(|serial| part(OF_2013, serial, 1, 2, b"ab"));
    let ends = [31, 21, 11].map(|serial| part(OF_2013, serial, 2, 2, b"cd"));
    assert_eq!(
        Connection::after(&[starts, ends].concat().concat())
            .log
            .kept
            .len(),
        2
    );

    let longest = (1..=64).flat_map(|index| part(OF_2013, index, index, 64, &[0; 1023]));
    let kept = Connection::after(&longest.collect::<Vec<_>>()).log.kept;
    assert_eq!(kept[0].1.len(), 2 + 64 * 1023);
}
