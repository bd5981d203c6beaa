//! Builds frames, with no code of the crate's.

/// Spaces do not count.
pub fn bytes(digits: &str) -> Vec<u8> {
    hex::decode(digits.replace(' ', "")).unwrap()
}

fn with_u16_length(content: &[u8]) -> Vec<u8> {
    [&(content.len() as u16).to_be_bytes(), content].concat()
}

pub mod teltonika {
    use super::{bytes, with_u16_length};

    pub const IMEI: &str = "352093086403655";
    pub const TIME: i64 = 1_700_000_000_123;

    #[derive(Clone)]
    pub struct Record {
        pub time: i64,
        pub priority: u8,
        pub satellites: u8,
        /// Ids, and values in hex.
        pub io: Vec<(u16, &'static str)>,
    }

    /// At 33.5° S, 70.25° W, 12 m below the sea, heading 270° at 88 km/h.
    pub fn record(io: &[(u16, &'static str)]) -> Record {
        Record {
            time: TIME,
            priority: 0,
            satellites: 9,
            io: io.to_vec(),
        }
    }

    pub fn data(codec: u8, records: &[Record]) -> Vec<u8> {
        let field = |number: usize, is_wide: bool| {
            (number as u16).to_be_bytes()[usize::from(!is_wide)..].to_vec()
        };
        let id = |id: u16| field(id.into(), codec != 0x08);
        let count = |count: usize| field(count, codec == 0x8E);
        let mut data = vec![codec, records.len() as u8];
        for record in records {
            data.extend(record.time.to_be_bytes());
            data.push(record.priority);
            data.extend((-702_500_000_i32).to_be_bytes());
            data.extend((-335_000_000_i32).to_be_bytes());
            data.extend([0xFF, 0xF4, 0x01, 0x0E, record.satellites, 0, 88]);
            data.extend(id(0));
            data.extend((codec == 0x10).then_some(7));
            data.extend(count(record.io.len()));
            let mut left: Vec<_> = record
                .io
                .iter()
                .map(|(id, value)| (*id, bytes(value)))
                .collect();
            for width in [1, 2, 4, 8, 16] {
                let group: Vec<_> = left
                    .extract_if(.., |(_, value)| value.len() == width)
                    .collect();
                if width < 16 || !group.is_empty() {
                    data.extend(count(group.len()));
                    data.extend(
                        group
                            .into_iter()
                            .flat_map(|(number, value)| [id(number), value].concat()),
                    );
                }
            }
            if codec == 0x8E {
                data.extend(count(left.len()));
                data.extend(
                    left.iter()
                        .flat_map(|(number, value)| [id(*number), with_u16_length(value)].concat()),
                );
            }
        }
        data.push(records.len() as u8);
        data
    }

    pub fn login() -> Vec<u8> {
        with_u16_length(IMEI.as_bytes())
    }

    pub fn packet(data: &[u8]) -> Vec<u8> {
        let crc = data.iter().fold(0_u32, |crc, &byte| {
            (0..8).fold(crc ^ u32::from(byte), |crc, _| {
                (crc >> 1) ^ ((crc & 1) * 0xA001)
            })
        });
        [&(data.len() as u64).to_be_bytes(), data, &crc.to_be_bytes()].concat()
    }

    pub fn datagram(data: &[u8]) -> Vec<u8> {
        with_u16_length(&[&bytes("cafe 01 2a"), &login(), data].concat())
    }
}

pub mod jt808 {
    use super::{bytes, with_u16_length};

    pub const IDENTITY: &str = "13912345678";
    pub const OF_2013: &str = "013912345678";
    pub const OF_2019: &str = "01 00000000013912345678";

    /// Adds the checksum, the escapes and the flags.
    pub fn seal(content: &[u8]) -> Vec<u8> {
        let sum = content.iter().fold(0, |sum, byte| sum ^ byte);
        let escaped = content.iter().chain([&sum]).flat_map(|&byte| match byte {
            0x7D | 0x7E => vec![0x7D, byte - 0x7C],
            _ => vec![byte],
        });
        [0x7E].into_iter().chain(escaped).chain([0x7E]).collect()
    }

    /// `flags` are bits of the properties, and `rest` is the header from the serial on.
    pub fn message_with(id: u16, flags: u16, phone: &str, rest: &[u16], body: &[u8]) -> Vec<u8> {
        let phone = bytes(phone);
        let properties = flags | u16::from(phone.len() > 6) << 14 | body.len() as u16;
        let rest = rest
            .iter()
            .flat_map(|field| field.to_be_bytes())
            .collect::<Vec<_>>();
        seal(
            &[
                &id.to_be_bytes()[..],
                &properties.to_be_bytes(),
                &phone,
                &rest,
                body,
            ]
            .concat(),
        )
    }

    pub fn message(id: u16, phone: &str, serial: u16, body: &[u8]) -> Vec<u8> {
        message_with(id, 0, phone, &[serial], body)
    }

    /// Of a batch.
    pub fn part(phone: &str, serial: u16, index: u16, total: u16, body: &[u8]) -> Vec<u8> {
        message_with(0x0704, 1 << 13, phone, &[serial, total, index], body)
    }

    /// The platform's general reply.
    pub fn answer(phone: &str, own_serial: u16, serial: u16, id: u16, result: u8) -> Vec<u8> {
        message(
            0x8001,
            phone,
            own_serial,
            &bytes(&format!("{serial:04x} {id:04x} {result:02x}")),
        )
    }

    /// At 30°, 120°, 40 m, heading 126° (which is escaped) at 60.5 km/h.
    pub fn position(alarms: u32, status: u32, time: &str, tail: &str) -> Vec<u8> {
        bytes(&format!(
            "{alarms:08x} {status:08x} 01c9c380 07270e00 0028 025d 007e {time} {tail}"
        ))
    }

    pub fn batch(positions: &[Vec<u8>]) -> Vec<u8> {
        let items = positions
            .iter()
            .flat_map(|position| with_u16_length(position));
        [0, positions.len() as u8, 1]
            .into_iter()
            .chain(items)
            .collect()
    }

    /// 张三 puts in a card with the licence "Ab123".
    pub fn card_in() -> Vec<u8> {
        let licence = "4162313233".to_owned() + &"00".repeat(15);
        bytes(&format!(
            "01 240301080000 00 04d5c5c8fd {licence} 0158 20301231"
        ))
    }
}
