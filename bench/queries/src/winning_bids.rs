//! The first half of q4, where each auction has a window of its own.

use rainband::{Bolt, Failure, Stream, Task, Time, Timeline};
use serde::{Deserialize, Serialize};
use workloads::queries::nexmark::Event;

use crate::pooled::Pooled;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum News {
    Opened(Opened),
    /// A time and a price.
    Bid(i64, u64),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Opened {
    time: i64,
    expires: i64,
    category: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Auction {
    opened: Option<Opened>,
    best: Option<u64>,
    /// Bids that came before their auction.
    early: Vec<(i64, u64)>,
}

impl Auction {
    fn bid(&mut self, time: i64, price: u64) {
        match self.opened {
            Some(opened) if (opened.time..=opened.expires).contains(&time) => {
                self.best = self.best.max(Some(price))
            }
            Some(_) => {}
            None => self.early.push((time, price)),
        }
    }
}

struct WinningBids;

impl Bolt for WinningBids {
    type In = (u64, News);
    /// A category and a price.
    type Out = (u64, u64);
    type State = Timeline<u64, Auction>;

    fn execute(&self, &(_, news): &(u64, News), task: &mut Task<Self>) -> Result<(), Failure> {
        let auction = task.state.value();
        match news {
            News::Opened(opened) => {
                auction.opened = Some(opened);
                std::mem::take(&mut auction.early)
                    .into_iter()
                    .for_each(|(time, price)| auction.bid(time, price));
                task.state.wake_at(Time(opened.expires + 1));
            }
            News::Bid(time, price) => {
                auction.bid(time, price);
                if auction.opened.is_none() {
                    task.state.wake_at(Time(time + 1));
                }
            }
        }
        Ok(())
    }

    fn alarm(&self, _: Time, task: &mut Task<Self>) -> Result<(), Failure> {
        let watermark = task.state.watermark().0;
        let auction = task.state.value();
        // An auction that opens from now on is later than these.
        auction.early.retain(|&(time, _)| time >= watermark);
        let latest = auction.early.iter().map(|&(time, _)| time).max();
        match auction.opened.map(|opened| opened.expires).or(latest) {
            Some(last) if last >= watermark => task.state.wake_at(Time(last + 1)),
            _ => self.end(task)?,
        }
        Ok(())
    }

    fn end(&self, task: &mut Task<Self>) -> Result<(), Failure> {
        if let Some(Auction {
            opened: Some(opened),
            best: Some(price),
            ..
        }) = task.state.remove()
        {
            task.emit((opened.category, price));
        }
        Ok(())
    }
}

pub fn winning_bids(events: Stream<'_, Event<Pooled>>) -> Stream<'_, (u64, u64)> {
    let news = events.flat_map("news", |event, out| match event {
        Event::Auction(a) => out.emit((
            a.id,
            News::Opened(Opened {
                time: a.time,
                expires: a.expires,
                category: a.category,
            }),
        )),
        Event::Bid(bid) => out.emit((bid.auction, News::Bid(bid.time, bid.price))),
        Event::Person(_) => {}
    });
    news.key_by(|(auction, _)| auction)
        .then("winners", WinningBids)
}
