use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::queries::START;
use crate::random::SplitMix64;

/// Events are 2 ms apart, and shuffled within blocks of this many.
const BLOCK: usize = 512;
pub const DISORDER_MS: i64 = 2 * BLOCK as i64;
pub(super) const VALUES: usize = 1_000;
const KEYS: usize = 10_000;
const SEED: u64 = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Shape {
    /// 10,000 uniform keys of about 8 bytes, and a note of two words
    Plain,
    /// Keys of 200 bytes, which differ only at their ends
    Long,
    /// Keys in Cyrillic and Japanese
    Unicode,
    /// Each octave of 8,191 keys is as likely as the next, so the hottest key gets 7.7%
    Zipf,
    /// A new key for each event
    Many,
    /// A note of 10,000 bytes
    Wide,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event<S> {
    pub key: S,
    pub value: u64,
    /// No two events have the same.
    pub time: i64,
    pub note: S,
}

/// An event, with the number of its key.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub key: usize,
    pub value: u64,
    pub time: i64,
}

pub struct Events {
    shape: Shape,
    keys: Vec<String>,
    pub(super) note: String,
}

impl Events {
    pub fn new(shape: Shape) -> Self {
        let prefix = match shape {
            Shape::Long => "/section".repeat(24) + "/key",
            Shape::Unicode => "ключ-雨-".into(),
            _ => "key-".into(),
        };
        Self {
            shape,
            keys: (0..KEYS).map(|key| format!("{prefix}{key}")).collect(),
            note: match shape {
                Shape::Wide => SplitMix64(SEED).letters(10_000),
                _ => "two words".into(),
            },
        }
    }

    /// Its strings are made afresh, as a parser's would be.
    #[inline]
    pub fn event<S: for<'a> From<&'a str>>(&self, number: u64) -> Event<S> {
        let Draw { key, value, time } = self.draw(number);
        Event {
            key: match self.shape {
                Shape::Many => S::from(&key.to_string()),
                _ => S::from(&self.keys[key]),
            },
            value,
            time,
            note: S::from(&self.note),
        }
    }

    #[inline]
    pub(super) fn draw(&self, number: u64) -> Draw {
        let shuffle = SplitMix64::for_event(SEED + 1, number / BLOCK as u64).below(BLOCK);
        let mut random = SplitMix64::for_event(SEED, number);
        Draw {
            value: random.below(VALUES) as u64,
            key: match self.shape {
                Shape::Many => number as usize,
                Shape::Zipf => {
                    let octave = 1 << random.below(13);
                    octave - 1 + random.below(octave)
                }
                _ => random.below(KEYS),
            },
            time: START + 2 * (number ^ shuffle as u64) as i64,
        }
    }
}
