//! Takes a source through its stages.

use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use mongodb::error::Error;
use rainband_core::{Failure, Next, Records, Time, Tuple};

use super::event::{Event, emit};
use super::feed::Feed;
use super::overlap::{Search, Snapshot};
use super::position::{Position, Stage, time_of};
use super::{Change, Operation, Plan};
use crate::failure::{is_lost_snapshot, unreadable};
use crate::reply::{Page, cluster_time, timestamp};
use crate::value::ID;

/// How long a stream that has ended waits for what came before to be committed.
const LAST_COMMIT: Duration = Duration::from_secs(30);

/// An open source.
pub struct Reader {
    pub(super) position: Position,
    feed: Feed,
    /// The changes wait for it.
    search: Option<Search>,
    /// With the number of its documents that are read.
    page: Option<(Page, usize)>,
    stage_began: Instant,
    /// Whether the copy's snapshot is new, and nothing is read of it.
    has_new_snapshot: bool,
    /// When it last asked for its position to be stored, and that position. A first one must be at
    /// once, or a crash would move the start.
    stored: Option<(Instant, Position)>,
    /// What has become of the collection, and when that was read.
    end: Option<(String, Instant)>,
}

fn feed(plan: &Plan, position: &Position) -> Result<Feed, Failure> {
    let command = position.command(plan).map_err(Failure::stop)?;
    let database = plan.collection.server.connect()?;
    Ok(Feed::open(
        database,
        command,
        position.stage != Stage::Copying,
    ))
}

impl Reader {
    pub(super) fn open(plan: &Plan, from: Option<Position>) -> Result<Self, Failure> {
        let stored = from.clone().map(|position| (Instant::now(), position));
        let position = (from.or_else(|| plan.beginning.clone()))
            .ok_or_else(|| Failure::stop("it was not started"))?;
        Ok(Self {
            feed: feed(plan, &position)?,
            position,
            search: None,
            page: None,
            stage_began: Instant::now(),
            has_new_snapshot: false,
            stored,
            end: None,
        })
    }

    pub(super) fn read<Id: Tuple, T: Tuple>(
        &mut self,
        plan: &Plan,
        records: &mut Records<Change<Id, T>>,
    ) -> Result<Next, Failure> {
        let next = match self.end {
            Some(_) => self.wait_to_fail(plan)?,
            None => self.advance(plan, records)?,
        };
        let is_due = self.stored.as_ref().is_none_or(|(when, position)| {
            (self.end.is_some() || when.elapsed() >= plan.heartbeat) && *position != self.position
        });
        if is_due {
            records.end_transaction();
            self.stored = Some((Instant::now(), self.position.clone()));
        }
        Ok(next)
    }

    fn advance<Id: Tuple, T: Tuple>(
        &mut self,
        plan: &Plan,
        records: &mut Records<Change<Id, T>>,
    ) -> Result<Next, Failure> {
        if self.position.stage != Stage::Copying && !self.find_repeats(plan, records.waker())? {
            // Any other answer would let the watermark pass the changes that wait for this.
            std::thread::sleep(Duration::from_millis(5));
            return Ok(Next::More);
        }
        let (page, mut next) = match self.page.take() {
            Some(begun) => begun,
            None => match self.feed.poll(records.waker()) {
                Poll::Pending => return Ok(Next::After(Duration::from_secs(1))),
                Poll::Ready(Ok(Some(page))) => (page, 0),
                Poll::Ready(end) => return self.pass_end(plan, end.err()).map(|()| Next::More),
            },
        };
        let stage = match self.position.stage {
            Stage::Copying => self.copy(plan, &page, &mut next, records)?,
            _ => self.follow(&page, &mut next, records)?,
        };
        match stage {
            Some(stage) => self.enter(plan, stage)?,
            None => self.page = (next < page.len()).then_some((page, next)),
        }
        Ok(Next::More)
    }

    /// Returns whether they are known.
    fn find_repeats(&mut self, plan: &Plan, waker: &Waker) -> Result<bool, Failure> {
        let position = &mut self.position;
        if let Some(overlap) = (position.overlap.as_ref()).filter(|it| it.last >= position.from) {
            let search = match &mut self.search {
                Some(begun) => begun,
                none => {
                    let snapshot = Snapshot {
                        database: plan.collection.server.connect()?,
                        collection: plan.collection.name.clone(),
                        time: position.from - 1,
                    };
                    let watch = position.watch_overlap(plan, overlap);
                    let watch = watch.map_err(Failure::stop)?;
                    none.insert(Search::start(snapshot, watch, overlap.last))
                }
            };
            let Poll::Ready(found) = search.poll(waker) else {
                return Ok(false);
            };
            self.search = None;
            let found = found.map_err(|error| plan.collection.server.failure(error))?;
            position.repeats.extend(found);
        }
        position.overlap = None;
        Ok(true)
    }

    /// This and `follow` return the next stage, if it is time for it.
    fn copy<Id: Tuple, T: Tuple>(
        &mut self,
        plan: &Plan,
        page: &Page,
        next: &mut usize,
        records: &mut Records<Change<Id, T>>,
    ) -> Result<Option<Stage>, Failure> {
        let time = Time(i64::from(timestamp(self.position.from - 1).time) * 1000);
        if plan.is_on_shards {
            let now = cluster_time(page.reply()).map_err(unreadable)?;
            self.position.extend_overlap(now);
        }
        let mut last = None;
        while *next < page.len() && !records.is_full() {
            let document = *last.insert(page.document(*next));
            emit(records, Operation::Copy, document, Some(document), time);
            *next += 1;
        }
        let Some(last) = last else { return Ok(None) };
        let id = last.get(ID).map_err(unreadable)?;
        (self.position).pass_id(id.ok_or_else(|| Failure::stop("a document has no `_id`"))?);
        self.has_new_snapshot = false;
        let is_old = *next == page.len() && self.stage_began.elapsed() >= plan.snapshot_life;
        Ok(is_old.then_some(Stage::CatchingUp(None)))
    }

    fn follow<Id: Tuple, T: Tuple>(
        &mut self,
        page: &Page,
        next: &mut usize,
        records: &mut Records<Change<Id, T>>,
    ) -> Result<Option<Stage>, Failure> {
        let until = match &mut self.position.stage {
            Stage::CatchingUp(Some(until)) => *until,
            Stage::CatchingUp(unset) => {
                let now = cluster_time(page.reply()).map_err(unreadable)?;
                *unset.insert(now.max(self.position.from))
            }
            _ => u64::MAX,
        };
        let first = *next;
        while *next < page.len() && !records.is_full() {
            let event = Event::parse(page.document(*next)).map_err(unreadable)?;
            if event.at >= until {
                return Ok(Some(Stage::Copying));
            }
            if !self.position.is_repeat(event.at, || event.id())
                && let Some(fate) = event.emit(records)
            {
                self.end = Some((fate, Instant::now()));
                break;
            }
            *next += 1;
        }
        let token = if *next == page.len() {
            page.resume_token()
        } else if *next > first {
            page.document(*next - 1).get_document(ID)
        } else {
            return Ok(None);
        };
        let token = token.map_err(unreadable)?;
        self.position.pass_token(token);
        if self.position.stage == Stage::Following {
            return Ok(None);
        }
        let reached = time_of(token).ok_or_else(|| Failure::stop("a resume token has no time"))?;
        Ok((reached >= until).then_some(Stage::Copying))
    }

    fn pass_end(&mut self, plan: &Plan, error: Option<Error>) -> Result<(), Failure> {
        let is_copying = self.position.stage == Stage::Copying;
        match error {
            None if is_copying => self.enter(plan, Stage::Following),
            None => Err(Failure::retry("the server has closed the change stream")),
            // To lose a new one too is trouble, which should show.
            Some(error) if is_copying && is_lost_snapshot(&error) && !self.has_new_snapshot => {
                self.enter(plan, Stage::CatchingUp(None))
            }
            Some(error) => Err(plan.collection.server.failure(error)),
        }
    }

    fn enter(&mut self, plan: &Plan, stage: Stage) -> Result<(), Failure> {
        let position = &mut self.position;
        if let Stage::CatchingUp(Some(until)) = std::mem::replace(&mut position.stage, stage) {
            (position.from, position.token, self.has_new_snapshot) = (until, None, true);
        }
        position.copied.take_if(|_| stage == Stage::Following);
        (self.feed, self.stage_began) = (feed(plan, position)?, Instant::now());
        Ok(())
    }

    /// To fail at once would keep the last changes from the sinks, in every run.
    fn wait_to_fail(&self, plan: &Plan) -> Result<Next, Failure> {
        let is_committed = plan.committed.lock().as_ref() == Some(&self.position);
        match &self.end {
            Some((fate, since)) if is_committed || since.elapsed() > LAST_COMMIT => {
                Err(Failure::stop(format_args!(
                    "the collection `{}` {fate}. To read one of that name, start with fresh state",
                    plan.collection.name
                )))
            }
            _ => Ok(Next::After(Duration::from_millis(20))),
        }
    }
}
