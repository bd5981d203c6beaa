//! The strings of events, made at start-up so that a run does not measure their making.

use crate::random::SplitMix64;

/// Each kind of event has two to this power of sets of strings.
pub const POOL_BITS: u32 = 10;

const CITIES: [&str; 6] = [
    "Tucson",
    "Sacramento",
    "Nampa",
    "Eugene",
    "Spokane",
    "Casper",
];
const STATES: [&str; 6] = ["AZ", "CA", "ID", "OR", "WA", "WY"];
const HOT_CHANNELS: [&str; 4] = ["search", "social", "mail", "app"];

/// The `extra`s pad a person to about 200 bytes, an auction to 500, and a bid's numbers to 100.
pub struct Texts<S> {
    /// Name, email, credit card, city, state and extra.
    pub persons: Vec<[S; 6]>,
    /// Item name, description and extra.
    pub auctions: Vec<[S; 3]>,
    /// Channel, url and extra.
    pub bids: Vec<[S; 3]>,
}

impl<S: for<'a> From<&'a str>> Texts<S> {
    pub fn new() -> Self {
        Self {
            persons: pool(21, person),
            auctions: pool(22, auction),
            bids: pool(23, bid),
        }
    }
}

fn pool<S: for<'a> From<&'a str>, const N: usize>(
    seed: u64,
    draw: fn(&mut SplitMix64) -> [String; N],
) -> Vec<[S; N]> {
    let mut random = SplitMix64(seed);
    let sets = (0..1 << POOL_BITS).map(|_| draw(&mut random).map(|text| S::from(&text)));
    sets.collect()
}

fn person(random: &mut SplitMix64) -> [String; 6] {
    let home = random.below(STATES.len());
    [
        format!("{} {}", word(random, 4, 6), word(random, 5, 7)),
        format!("{}@{}.com", word(random, 3, 6), word(random, 3, 4)),
        [(); 4]
            .map(|()| (1_000 + random.below(9_000)).to_string())
            .join(" "),
        CITIES[home].to_owned(),
        STATES[home].to_owned(),
        word(random, 112, 168),
    ]
}

fn auction(random: &mut SplitMix64) -> [String; 3] {
    [
        word(random, 3, 19),
        word(random, 3, 99),
        word(random, 312, 468),
    ]
}

fn bid(random: &mut SplitMix64) -> [String; 3] {
    let path = [(); 3].map(|()| word(random, 3, 4)).join("/");
    let url = format!("https://www.example.com/{path}/item.htm?query=1");
    let extra = word(random, 54, 82);
    match HOT_CHANNELS.get(random.below(2 * HOT_CHANNELS.len())) {
        Some(&channel) => [channel.to_owned(), url, extra],
        None => {
            let id = random.below(10_000);
            [
                format!("channel-{id}"),
                format!("{url}&channel_id={id}"),
                extra,
            ]
        }
    }
}

fn word(random: &mut SplitMix64, shortest: usize, longest: usize) -> String {
    let length = shortest + random.below(longest - shortest + 1);
    random.letters(length)
}
