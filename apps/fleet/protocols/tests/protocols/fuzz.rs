//! Mutates good frames, both inside their checksums and on the wire. `FLEET_FUZZ_ROUNDS` sets how
//! many rounds there are. A round's number is its seed.

use std::fmt::Debug;

use fastrand::Rng;
use fleet_protocols::{
    Dialogue, Format, MOST_FRAME_BYTES, Protocol, Settings, SpeedUnit, decode, describe, jt808,
    osmand, parse_time_zone, teltonika,
};
use rainband_fuzz::mutate;

use crate::gateway::{Connection, Log, RECEIVED};
use crate::wire::{self, bytes};

#[test]
fn fuzz_dialogues_and_decoders() {
    let rounds = std::env::var("FLEET_FUZZ_ROUNDS").map_or(2000, |text| text.parse().unwrap());
    let mut fixes = [0; 3];
    for round in 0..rounds {
        let Ok(found) = std::panic::catch_unwind(|| {
            let random = &mut Rng::with_seed(round);
            let settings = settings(random);
            [teltonika_round, jt808_round, osmand_round].map(|run| {
                let log = run(random, &settings);
                check_payloads(&log, &settings, random)
            })
        }) else {
            panic!("round {round} failed");
        };
        fixes = [0, 1, 2].map(|at| fixes[at] + found[at]);
    }
    let are_reached = fixes.iter().all(|&count| count as u64 >= rounds / 10);
    assert!(
        are_reached,
        "too few mutants get as far as a fix: {fixes:?}"
    );
}

fn settings(random: &mut Rng) -> Settings {
    let zone = random.choice(["", "America/New_York", "-23:59"]).unwrap();
    Settings {
        time_zone: parse_time_zone(zone).ok(),
        speed_unit: random.choice([SpeedUnit::Knots, SpeedUnit::Mps]),
        model: random.bool().then(|| "FMC640".to_owned()),
        wide_values: random.u8(..8) == 0,
    }
}

fn teltonika_round(random: &mut Rng, settings: &Settings) -> Log {
    use wire::teltonika::{data, datagram, login, packet, record};
    let io = [
        (239, "01"),
        (253, "02"),
        (85, "05dc"),
        (389, "00001000"),
        (83, "00000100"),
        (78, "0102030405060708"),
        (256, "414243"),
    ];
    let mut stream = login();
    let mut datagrams = Log::default();
    for _ in 0..2 {
        let codec = random.choice([0x08, 0x8E, 0x8E, 0x10, 0x0C]).unwrap();
        let data = mutate(data(codec, &vec![record(&io); random.usize(..3)]), random);
        let (datagram, mut reply) = (mutate(datagram(&data), random), Vec::new());
        let heard = teltonika::hear_datagram(&datagram, &mut datagrams, &mut reply);
        assert!(reply.is_empty() || (heard.is_ok() && reply.len() == 7));
        let _ = describe(Protocol::Teltonika, &datagram, settings);
        stream.extend(packet(&data));
        stream.extend(random.bool().then_some(0xFF));
    }
    let mut log = converse::<teltonika::Session>(Protocol::Teltonika, stream, settings, random);
    log.kept.extend(datagrams.kept);
    log
}

fn jt808_round(random: &mut Rng, settings: &Settings) -> Log {
    use wire::jt808::{OF_2013, OF_2019, batch, card_in, message, part, position, seal};
    let extras = format!(
        "010400000064 02020037 03020064 800134 810205dc 652f{}",
        "01".repeat(47)
    );
    let report = position(random.u32(..), random.u32(..), "240310023000", &extras);
    let phone = random.choice([OF_2013, OF_2019]).unwrap();
    let mut stream = Vec::new();
    for serial in 1..5 {
        let (id, body) = match random.u8(..8) {
            0 => (0x0100, vec![b'a'; random.usize(20..90)]),
            1 => (0x0102, bytes("02 4142 303132333435363738393031323334 31")),
            2 => (0x0702, card_in()),
            3 => (random.u16(..) & 0x8103, bytes("0001 0200 00")),
            4 | 5 => (0x0704, batch(&[report.clone(), report.clone()])),
            _ => (0x0200, report.clone()),
        };
        let body = mutate(body, random);
        if id == 0x0704 && random.bool() {
            let pieces = body.chunks(64).zip(1..);
            let total = body.len().div_ceil(64) as u16;
            let mut parts: Vec<_> = pieces
                .map(|(piece, index)| part(phone, serial * 9 + index, index, total, piece))
                .collect();
            random.shuffle(&mut parts);
            stream.extend(parts.concat());
        } else if random.u8(..8) == 0 {
            stream.extend(seal(&mutate(
                bytes("0704 2002 013912345678 0040 0040 0040 abcd"),
                random,
            )));
        } else {
            stream.extend(message(id, phone, serial, &body));
        }
    }
    converse::<jt808::Session>(Protocol::Jt808, stream, settings, random)
}

fn osmand_round(random: &mut Rng, settings: &Settings) -> Log {
    let time = random
        .choice([
            "1709251200.5",
            "253402207199999",
            "2024-03-10 02:30:00",
            "9999-12-30T21:00:00+09:00",
        ])
        .unwrap();
    let query = format!(
        "id=7&timestamp={time}&location=35.5,139.2&speed=20&bearing=9&altitude=3&rpm=900&odometer=1e9&alarm=sos,tow&driverUniqueId=%E5%BC%A0"
    );
    let json = format!(
        r#"{{"device_id":7,"location":[{{"timestamp":"{time}","coords":{{"latitude":1.5,"longitude":2,"speed":-1}},"extras":{{"fuel":9,"speed_limit":9}}}}]}}"#
    );
    let (query, json) = (mutate(query.into(), random), mutate(json.into(), random));
    let mut log = Log::default();
    let _ = osmand::hear_request(&String::from_utf8_lossy(&query), None, &[], &mut log);
    for body in [query, json] {
        let content_type = random
            .choice([
                None,
                Some("application/json"),
                Some("application/jso\u{e9}"),
            ])
            .unwrap();
        let _ = osmand::hear_request("", content_type, &body, &mut log);
        let _ = describe(Protocol::Osmand, &body, settings);
    }
    log
}

/// The outcome must not depend on how the stream is cut, and must be in proportion to it.
fn converse<D: Dialogue + Debug>(
    protocol: Protocol,
    stream: Vec<u8>,
    settings: &Settings,
    random: &mut Rng,
) -> Log {
    let stream = mutate(stream, random);
    let _ = describe(protocol, &stream, settings);
    let (mut whole, mut cut) = (Connection::<D>::default(), Connection::<D>::default());
    let outcome = whole.send(&stream);
    let mut pieces = stream.chunks(random.usize(1..100));
    assert_eq!(pieces.try_for_each(|piece| cut.send(piece)), outcome);
    assert_eq!(cut.replies, whole.replies);
    for log in [&mut whole.log, &mut cut.log] {
        log.kept.retain(|(format, _)| *format != Format::Heartbeat);
    }
    assert_eq!(cut.log.kept, whole.log.kept);

    assert!(whole.replies.len() <= 10 * stream.len());
    assert!(
        whole
            .log
            .kept
            .iter()
            .map(|(_, payload)| payload.len())
            .sum::<usize>()
            <= stream.len()
    );
    // The printed state stands for the memory held.
    assert!(format!("{:?}", whole.session).len() <= 200 + 20 * stream.len());
    whole.log
}

/// Returns the number of fixes.
fn check_payloads(log: &Log, settings: &Settings, random: &mut Rng) -> usize {
    let mut count = 0;
    for (format, payload) in &log.kept {
        assert!(payload.len() <= MOST_FRAME_BYTES);
        let mut fixes = Vec::new();
        let _ = decode(*format, payload, settings, RECEIVED, &mut fixes);
        assert!(fixes.len() <= payload.len());
        count += fixes.len();
        let any_format = Format::from_number(random.u8(..5)).unwrap();
        let _ = decode(
            any_format,
            &mutate(payload.clone(), random),
            settings,
            RECEIVED,
            &mut fixes,
        );
        for fix in fixes {
            assert!(jiff::Timestamp::from_millisecond(fix.time).is_ok());
            assert!(
                fix.position
                    .is_none_or(|at| at.lat.abs() <= 900_000_000 && at.lon.abs() <= 1_800_000_000)
            );
            assert!(fix.heading < Some(360) && fix.fuel_percent <= Some(100));
        }
    }
    count
}
