//! Connections to workers' consoles, kept open between requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::Method;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::link::{Cause, Dialer, Link, Question};

const MOST_IDLE: usize = 256;
/// Well under the time after which a console closes its end.
const LONGEST_IDLE: Duration = Duration::from_secs(10);
const DIAL_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Workers {
    dialer: Arc<Dialer>,
    /// The newest last.
    idle: Mutex<Vec<Idle>>,
}

struct Idle {
    url: String,
    link: Link,
    since: Instant,
}

impl Workers {
    pub(super) fn new(dialer: Arc<Dialer>) -> Self {
        Self {
            dialer,
            idle: Mutex::default(),
        }
    }

    /// A connection that has been answered on. A port that is open but not served would keep a
    /// request, and carry it out when its caller has long given up.
    pub(super) async fn link(&self, url: &str) -> Result<Link, Cause> {
        if let Some(link) = self.take_idle(url) {
            return Ok(link);
        }
        let proven = timeout(DIAL_TIMEOUT, async {
            let mut link = self.dialer.dial(&url.parse()?).await?;
            let status = link
                .ask(Question::new(Method::GET, "/livez"))
                .await?
                .status();
            match status.is_success() {
                true => Ok(link),
                false => Err(format!("it says {status}").into()),
            }
        });
        proven.await?
    }

    pub(super) fn keep(&self, url: String, link: Link) {
        let (mut idle, since) = (self.idle.lock(), Instant::now());
        if idle.len() < MOST_IDLE {
            idle.push(Idle { url, link, since });
        }
    }

    fn take_idle(&self, url: &str) -> Option<Link> {
        let mut idle = self.idle.lock();
        idle.retain(|it| it.since.elapsed() < LONGEST_IDLE && !it.link.sender.is_closed());
        let newest = idle.iter().rposition(|it| it.url == url)?;
        Some(idle.remove(newest).link)
    }
}
