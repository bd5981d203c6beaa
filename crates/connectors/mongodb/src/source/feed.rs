//! A cursor that is read ahead on the driver's threads, so that the engine's need not wait.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::Database;
use mongodb::bson::RawDocumentBuf;
use mongodb::error::Result;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio::task::JoinHandle;

use crate::reply::Page;
use crate::runtime::{PATIENCE, RUNTIME, within};

/// The documents in one reply, unless they have more than 16 MiB.
pub(super) const PAGE: u32 = 8192;
/// How long the server waits for a change before it says that there is none.
const LONG_POLL: Duration = Duration::from_secs(1);

/// `None` is the cursor's end.
type Message = Result<Option<Page>>;

pub(super) struct Feed {
    pages: Receiver<Message>,
    task: JoinHandle<()>,
}

impl Feed {
    pub(super) fn open(database: Arc<Database>, command: RawDocumentBuf, is_stream: bool) -> Self {
        let (sender, pages) = channel(1);
        let task = RUNTIME.spawn(async move {
            let end = fetch(&database, command, is_stream, &sender).await;
            let _ = sender.send(end.map(|()| None)).await;
        });
        Self { pages, task }
    }

    pub(super) async fn next(&mut self) -> Message {
        poll_fn(|context| self.poll(context.waker())).await
    }

    pub(super) fn poll(&mut self, waker: &Waker) -> Poll<Message> {
        let message = self.pages.poll_recv(&mut Context::from_waker(waker));
        message.map(|message| message.expect("the driver has panicked"))
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn fetch(
    database: &Database,
    command: RawDocumentBuf,
    is_stream: bool,
    pages: &Sender<Message>,
) -> Result<()> {
    let mut open = database.run_raw_cursor_command(command).batch_size(PAGE);
    if is_stream {
        open = open.max_time(LONG_POLL);
    }
    let mut cursor = within(PATIENCE, open.batch()).await?;
    while let Some(batch) = within(PATIENCE, cursor.try_next()).await? {
        if pages.send(Ok(Some(Page::new(batch)?))).await.is_err() {
            break;
        }
    }
    Ok(())
}
