//! What the queries emit, and the checksum over it.

use serde::{Deserialize, Serialize};

use super::nexmark::Bid;

/// How many outputs there were, and the wrapping sum of their digests, which ignores their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub outputs: u64,
    pub checksum: u64,
}

impl<T: Digest> FromIterator<T> for Totals {
    fn from_iter<I: IntoIterator<Item = T>>(outputs: I) -> Self {
        outputs
            .into_iter()
            .fold(Self::default(), |totals, output| Self {
                outputs: totals.outputs + 1,
                checksum: totals.checksum.wrapping_add(output.digest()),
            })
    }
}

pub trait Digest {
    /// A cheap mix of the fields in their order. A string counts by its length.
    fn digest(&self) -> u64;
}

impl Digest for u64 {
    #[inline]
    fn digest(&self) -> u64 {
        *self
    }
}

/// The last step keeps the sum of digests from depending only on the sums of the fields.
#[inline]
fn mix<const N: usize>(fields: [u64; N]) -> u64 {
    let folded = fields
        .into_iter()
        .fold(0, |folded: u64, field| folded.rotate_left(19) ^ field);
    let spread = folded.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    spread ^ (spread >> 32)
}

#[inline]
fn length(text: &impl AsRef<str>) -> u64 {
    text.as_ref().len() as u64
}

/// A key's sum in `sliding`, its count in `sessions`, or an auction's count of bids in q5.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Windowed {
    pub key: u64,
    pub start: i64,
    /// For a session, the time of its last reading plus the gap.
    pub end: i64,
    pub value: u64,
}

impl Digest for Windowed {
    #[inline]
    fn digest(&self) -> u64 {
        mix([self.key, self.start as u64, self.end as u64, self.value])
    }
}

/// A pair of readings in `join`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Match {
    pub key: u64,
    pub left_value: u64,
    pub left_time: i64,
    pub right_value: u64,
    pub right_time: i64,
}

impl Digest for Match {
    #[inline]
    fn digest(&self) -> u64 {
        let (left_time, right_time) = (self.left_time as u64, self.right_time as u64);
        mix([
            self.key,
            self.left_value,
            left_time,
            self.right_value,
            right_time,
        ])
    }
}

/// The output of q0 and q1.
impl<S: AsRef<str>> Digest for Bid<S> {
    #[inline]
    fn digest(&self) -> u64 {
        let (channel, url, extra) = (
            length(&self.channel),
            length(&self.url),
            length(&self.extra),
        );
        mix([
            self.auction,
            self.bidder,
            self.price,
            channel,
            url,
            self.time as u64,
            extra,
        ])
    }
}

/// The output of q2.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct AuctionPrice {
    pub auction: u64,
    pub price: u64,
}

impl Digest for AuctionPrice {
    #[inline]
    fn digest(&self) -> u64 {
        mix([self.auction, self.price])
    }
}

/// The output of q3: an auction and its seller.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalItem<S> {
    pub name: S,
    pub city: S,
    pub state: S,
    pub auction: u64,
}

impl<S: AsRef<str>> Digest for LocalItem<S> {
    #[inline]
    fn digest(&self) -> u64 {
        mix([
            length(&self.name),
            length(&self.city),
            length(&self.state),
            self.auction,
        ])
    }
}

/// The output of q4: a winning price, and the count and average of its category's so far.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CategoryAverage {
    pub category: u64,
    pub price: u64,
    pub count: u64,
    pub average: u64,
}

impl Digest for CategoryAverage {
    /// The order of the winners decides the averages, and which count goes with which price.
    #[inline]
    fn digest(&self) -> u64 {
        mix([self.category, self.price]).wrapping_add(mix([self.count, self.category]))
    }
}

/// The output of q7.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HighBid {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub time: i64,
}

impl Digest for HighBid {
    #[inline]
    fn digest(&self) -> u64 {
        mix([self.auction, self.bidder, self.price, self.time as u64])
    }
}

/// The output of q8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NewSeller<S> {
    pub id: u64,
    pub name: S,
    /// Of the window.
    pub start: i64,
}

impl<S: AsRef<str>> Digest for NewSeller<S> {
    #[inline]
    fn digest(&self) -> u64 {
        mix([self.id, length(&self.name), self.start as u64])
    }
}
