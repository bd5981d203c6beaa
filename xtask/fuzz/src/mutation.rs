use std::ops::Range;

use fastrand::Rng;

/// Where integers, and the units of time and size, overflow.
const EXTREMES: [&str; 14] = [
    "0",
    "1",
    "-1",
    "1025",
    "65536",
    "4294967295",
    "4294967296",
    "253402300800000",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e999",
    "1e-320",
    "NaN",
];

/// Changes a few bytes. Leaves about half of its inputs as they are, so that mutants meet every
/// state of a dialogue.
pub fn mutate(mut bytes: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    while random.bool() && !bytes.is_empty() {
        let at = random.usize(..bytes.len());
        let span = at..bytes.len().min(at + random.usize(1..12));
        let telling = random
            .choice(*b"\x00\x01\x02\x7d\x7e\x7f\x80\xff9-e.%&\"{[")
            .unwrap();
        match random.u8(..8) {
            0 => bytes[at] ^= 1 << random.u8(..8),
            1 => bytes[at] = random.u8(..),
            2 => bytes[at] = telling,
            3 => bytes[span].fill(telling),
            4 => bytes.insert(at, telling),
            5 => drop(bytes.drain(span)),
            6 => drop(bytes.splice(at..at, bytes[span].to_vec())),
            _ => bytes.truncate(at),
        }
    }
    bytes
}

/// For text. It mostly changes whole numbers, words and lines, so that the syntax often survives.
pub fn garble(text: impl Into<Vec<u8>>, random: &mut Rng) -> Vec<u8> {
    let mut text = text.into();
    loop {
        let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let is_of_line = |byte: &u8| *byte != b'\n';
        let (span, new) = match random.u8(..12) {
            0..4 => {
                let extreme = random.choice(EXTREMES).unwrap();
                (run(&text, u8::is_ascii_digit, random), extreme.into())
            }
            4 | 5 => {
                let other = text[run(&text, is_of_word, random)].to_vec();
                (run(&text, is_of_word, random), other)
            }
            6 => {
                let odd = ["", "null", "[]", "{}", "''", "é", "\u{1f327}", "a.b"];
                let odd = random.choice(odd).unwrap();
                (run(&text, is_of_word, random), odd.into())
            }
            7 => {
                let other = text[run(&text, is_of_line, random)].repeat(random.usize(..2));
                (run(&text, is_of_line, random), other)
            }
            8 => {
                let marks = run(&text, u8::is_ascii_punctuation, random);
                let many = text[marks.clone()].repeat((1 << 12) / marks.len().max(1));
                (marks, many)
            }
            _ => (0..text.len(), mutate(text.clone(), random)),
        };
        text.splice(span, new);
        if random.u8(..3) > 0 {
            return text;
        }
    }
}

/// One of the stretches whose bytes all fit, or an empty one.
fn run(text: &[u8], fits: impl Fn(&u8) -> bool, random: &mut Rng) -> Range<usize> {
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in text.split(|byte| !fits(byte)) {
        runs.extend((!run.is_empty()).then_some(start..start + run.len()));
        start += run.len() + 1;
    }
    random.choice(runs).unwrap_or_default()
}
