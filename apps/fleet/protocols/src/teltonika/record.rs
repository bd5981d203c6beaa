//! The records in a packet's data.

use jiff::Timestamp;

use super::frame::{Codec, Content, check_counts};
use super::io::{Sensors, Table};
use crate::navigation::Navigation;
use crate::reader::{Reader, unsigned};
use crate::{Alarm, Fix, Malformed, Settings};

const PANIC_PRIORITY: u8 = 2;

pub struct Record {
    pub fix: Fix,
    pub navigation: Navigation,
    pub priority: u8,
    pub satellites: u8,
    /// The id of the IO element that caused the record, or 0 for a periodic one.
    pub event_io: u16,
    /// Only in Codec 16.
    pub generation: Option<u8>,
    pub driver_key: Option<[u8; 16]>,
}

/// Is shown all IO elements of a record, also those that a fix has no use for.
pub trait Elements: Default {
    fn note(&mut self, id: u16, value: &[u8]);
}

impl Elements for () {
    #[inline]
    fn note(&mut self, _: u16, _: &[u8]) {}
}

pub fn read_all<E: Elements>(
    data: &[u8],
    settings: &Settings,
    mut each: impl FnMut(&Record, E),
) -> Result<(), Malformed> {
    let Content::Records {
        codec,
        count,
        records,
        count_again,
    } = Content::of(data)?
    else {
        return Ok(());
    };
    let table = Table::of_model(settings.model.as_deref());
    let mut reader = Reader(records);
    let mut outcome = check_counts(count, count_again);
    for number in 1..=count {
        let mut elements = E::default();
        let record = read(
            &mut reader,
            codec,
            table,
            settings.wide_values,
            &mut elements,
        )
        .map_err(|_| misfit(format!("the packet ends within record {number} of {count}")))?;
        if (0..Timestamp::MAX.as_millisecond()).contains(&record.fix.time) {
            each(&record, elements);
        } else {
            outcome = Err(Malformed::new(format!(
                "the time of record {number} is beyond the year 9999"
            )));
        }
    }
    match reader.0.len() {
        0 => outcome,
        left => Err(misfit(format!(
            "the packet has {left} bytes after its last record"
        ))),
    }
}

fn misfit(cause: String) -> Malformed {
    Malformed::new(cause + " (is the device's setting of wide values right?)")
}

fn read(
    reader: &mut Reader,
    codec: Codec,
    table: &'static Table,
    wide_values: bool,
    elements: &mut impl Elements,
) -> Result<Record, Malformed> {
    let time = i64::from_be_bytes(reader.array()?);
    let priority = reader.u8()?;
    let (lon, lat) = (reader.u32()?.cast_signed(), reader.u32()?.cast_signed());
    let (altitude, heading) = (reader.u16()?.cast_signed(), reader.u16()?);
    let (satellites, speed) = (reader.u8()?, reader.u16()?);
    let navigation = Navigation {
        claims_fix: satellites > 0,
        lat: Some(f64::from(lat) / 1e7),
        lon: Some(f64::from(lon) / 1e7),
        speed_kmh: Some(speed.into()),
        heading: Some(heading.into()),
        altitude_m: Some(altitude.into()),
    };

    let event_io = match codec {
        Codec::Eight => reader.u8()?.into(),
        Codec::EightExtended | Codec::Sixteen => reader.u16()?,
    };
    let generation = (codec == Codec::Sixteen).then(|| reader.u8()).transpose()?;
    let mut sensors = Sensors::new(table);
    let mut each = |id, value: &[u8]| {
        sensors.note(id, value);
        elements.note(id, value);
    };
    match codec {
        Codec::Eight => fixed_groups::<1, 1>(reader, wide_values, &mut each)?,
        Codec::Sixteen => fixed_groups::<1, 2>(reader, wide_values, &mut each)?,
        Codec::EightExtended => {
            fixed_groups::<2, 2>(reader, wide_values, &mut each)?;
            for _ in 0..reader.u16()? {
                each(reader.u16()?, reader.after_u16_length()?);
            }
        }
    }

    let mut fix = navigation.to_fix(time);
    sensors.add_to(&mut fix);
    if priority == PANIC_PRIORITY {
        fix.alarms.insert(Alarm::Sos);
    }
    let driver_key = sensors.driver_key();
    Ok(Record {
        fix,
        navigation,
        priority,
        satellites,
        event_io,
        generation,
        driver_key,
    })
}

/// The widths in bytes are constants, so that an unused element costs one look-up in a tight loop.
fn fixed_groups<const COUNT: usize, const ID: usize>(
    reader: &mut Reader,
    wide_values: bool,
    each: &mut impl FnMut(u16, &[u8]),
) -> Result<(), Malformed> {
    let _total = reader.bytes(COUNT)?;
    group::<COUNT, ID, 1>(reader, each)?;
    group::<COUNT, ID, 2>(reader, each)?;
    group::<COUNT, ID, 4>(reader, each)?;
    group::<COUNT, ID, 8>(reader, each)?;
    if wide_values {
        group::<COUNT, ID, 16>(reader, each)?;
    }
    Ok(())
}

#[inline]
fn group<const COUNT: usize, const ID: usize, const VALUE: usize>(
    reader: &mut Reader,
    each: &mut impl FnMut(u16, &[u8]),
) -> Result<(), Malformed> {
    let count = unsigned(reader.bytes(COUNT)?) as usize;
    for element in reader.bytes(count * (ID + VALUE))?.chunks_exact(ID + VALUE) {
        let (id, value) = element.split_at(ID);
        each(unsigned(id) as u16, value);
    }
    Ok(())
}
