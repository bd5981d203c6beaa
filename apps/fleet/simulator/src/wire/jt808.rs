//! JT/T 808, of 2013 and of 2019.

use fleet_protocols::Fix;
use jiff::tz;
use smallvec::SmallVec;

use super::{Answer, Dialect, Heard, Speaker, UNREGISTERED, kmh, timestamp};

const REGISTER: u16 = 0x0100;
const AUTHENTICATE: u16 = 0x0102;
const POSITION: u16 = 0x0200;
const DRIVER_CARD: u16 = 0x0702;
const BATCH: u16 = 0x0704;
const GENERAL_ANSWER: u16 = 0x8001;
const REGISTER_ANSWER: u16 = 0x8100;

const FLAG: u8 = 0x7E;
const ESCAPE: u8 = 0x7D;
const IS_OF_2019: u16 = 1 << 14;
const POSITION_BYTES: u16 = 38;

/// On the stack, as no body is longer.
type Bytes = SmallVec<u8, 1024>;

/// Registers once, and from then on shows the code that it was given.
pub fn greet(speaker: &mut Speaker, out: &mut Vec<u8>) {
    let is_of_2019 = speaker.dialect == Dialect::Jt808Of2019;
    let mut body = Bytes::new();
    let Some(code) = &speaker.code else {
        let [maker, model, terminal] = if is_of_2019 { [11, 30, 30] } else { [5, 20, 7] };
        let number = &speaker.identity[speaker.identity.len() - 7..];
        // Province and city.
        body.extend([0, 61, 0, 100]);
        padded("RAINB", maker, &mut body);
        padded("SIMULATOR", model, &mut body);
        padded(number, terminal, &mut body);
        // A yellow plate.
        body.push(2);
        body.extend(number.bytes());
        return frame(speaker, REGISTER, &body, out);
    };
    body.extend(is_of_2019.then_some(code.len() as u8));
    body.extend(code.iter().copied());
    if is_of_2019 {
        padded(&speaker.identity, 15, &mut body);
        padded(env!("CARGO_PKG_VERSION"), 20, &mut body);
    }
    frame(speaker, AUTHENTICATE, &body, out);
}

/// Returns the number of messages. A position has no room for a badge, so a fix with one goes as a
/// driver's card instead.
pub fn upload(speaker: &mut Speaker, fixes: &[Fix], out: &mut Vec<u8>) -> u8 {
    let mut messages = 0;
    for run in fixes.chunk_by(|one, next| one.badge.is_none() && next.badge.is_none()) {
        let mut body = Bytes::new();
        let id = match run {
            [fix] if fix.badge.is_some() => {
                card(speaker, fix, &mut body);
                DRIVER_CARD
            }
            [fix] => {
                position(fix, &mut body);
                POSITION
            }
            _ => {
                body.extend([0, run.len() as u8, 0]);
                for fix in run {
                    body.extend(POSITION_BYTES.to_be_bytes());
                    position(fix, &mut body);
                }
                BATCH
            }
        };
        frame(speaker, id, &body, out);
        messages += 1;
    }
    messages
}

pub fn hear(speaker: &mut Speaker, input: &[u8], out: &mut Vec<u8>) -> Heard {
    let Some(end) = input.iter().skip(1).position(|&byte| byte == FLAG) else {
        return Ok(None);
    };
    let message = unescaped(&input[1..=end]);
    let header_bytes = if speaker.dialect == Dialect::Jt808Of2019 {
        17
    } else {
        12
    };
    if input[0] != FLAG || message.len() <= header_bytes || checksum(&message) != 0 {
        return Err("the answer is not a JT/T 808 frame".to_owned());
    }
    let body = &message[header_bytes..message.len() - 1];
    let answer = match (u16::from_be_bytes([message[0], message[1]]), body) {
        (REGISTER_ANSWER, [_, _, 0, code @ ..]) => {
            speaker.code = Some(code.into());
            greet(speaker, out);
            Answer::Other
        }
        (GENERAL_ANSWER, &[_, _, high, low, 0]) => match u16::from_be_bytes([high, low]) {
            AUTHENTICATE => Answer::Welcome,
            _ => Answer::Taken(None),
        },
        (REGISTER_ANSWER | GENERAL_ANSWER, _) => {
            speaker.code = None;
            return Err(UNREGISTERED.to_owned());
        }
        _ => Answer::Other,
    };
    Ok(Some((answer, end + 2)))
}

fn position(fix: &Fix, body: &mut Bytes) {
    let (lat, lon) = fix.position.map_or((0, 0), |at| (at.lat, at.lon));
    let status = u32::from(fix.ignition == Some(true))
        | u32::from(fix.position.is_some()) << 1
        | u32::from(lat < 0) << 2
        | u32::from(lon < 0) << 3;
    let millionths = |units: i32| (units.unsigned_abs() + 5) / 10;
    for word in [0, status, millionths(lat), millionths(lon)] {
        body.extend(word.to_be_bytes());
    }
    body.extend(fix.altitude_m.unwrap_or(0).max(0).to_be_bytes());
    body.extend(((kmh(fix) * 10.0 + 0.5) as u16).to_be_bytes());
    body.extend(fix.heading.unwrap_or(0).to_be_bytes());
    body.extend(time(fix));
    body.extend([0x01, 4]);
    body.extend((fix.odometer_m.unwrap_or(0) / 100).to_be_bytes());
    body.extend([0x02, 2]);
    body.extend(fix.fuel_dl.unwrap_or(0).to_be_bytes());
}

/// Put in, and read without fault.
fn card(speaker: &Speaker, fix: &Fix, body: &mut Bytes) {
    let counted = |text: &str, body: &mut Bytes| {
        body.push(text.len() as u8);
        body.extend(text.bytes());
    };
    body.push(1);
    body.extend(time(fix));
    body.push(0);
    counted("Driver", body);
    padded(&speaker.key.to_string(), 20, body);
    counted("Simulator", body);
    // When the licence expires.
    body.extend([20, 99, 12, 31].map(bcd));
}

fn time(fix: &Fix) -> [u8; 6] {
    let at = tz::offset(8).to_datetime(timestamp(fix));
    let year = (at.year() % 100) as i8;
    [
        year,
        at.month(),
        at.day(),
        at.hour(),
        at.minute(),
        at.second(),
    ]
    .map(|part| bcd(part as u8))
}

fn bcd(number: u8) -> u8 {
    ((number / 10) << 4) | (number % 10)
}

fn padded(text: &str, width: usize, body: &mut Bytes) {
    body.extend(text.bytes().chain(std::iter::repeat(0)).take(width));
}

fn frame(speaker: &mut Speaker, id: u16, body: &[u8], out: &mut Vec<u8>) {
    let is_of_2019 = speaker.dialect == Dialect::Jt808Of2019;
    let (version, phone_bytes) = if is_of_2019 { (IS_OF_2019, 10) } else { (0, 6) };
    speaker.serial = speaker.serial.wrapping_add(1);

    let mut header = Bytes::new();
    header.extend(id.to_be_bytes());
    header.extend((version | body.len() as u16).to_be_bytes());
    header.extend(is_of_2019.then_some(1));
    let digits = speaker
        .identity
        .bytes()
        .map(|digit| u128::from(digit - b'0'));
    let phone = digits.fold(0, |phone, digit| phone << 4 | digit);
    header.extend(phone.to_be_bytes().into_iter().skip(16 - phone_bytes));
    header.extend(speaker.serial.to_be_bytes());

    out.push(FLAG);
    let sum = checksum(&header) ^ checksum(body);
    for &byte in header.iter().chain(body).chain([&sum]) {
        match byte {
            ESCAPE => out.extend([ESCAPE, 1]),
            FLAG => out.extend([ESCAPE, 2]),
            _ => out.push(byte),
        }
    }
    out.push(FLAG);
}

fn unescaped(escaped: &[u8]) -> Bytes {
    let mut bytes = escaped.iter().copied();
    let next = || match bytes.next()? {
        ESCAPE => Some(if bytes.next()? == 2 { FLAG } else { ESCAPE }),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

fn checksum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum ^ byte)
}
