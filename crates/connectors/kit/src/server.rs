//! An HTTP server on threads of its own, with limits that no client can get round.

use std::convert::Infallible;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use futures_util::future::{Either, select};
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

const MOST_HEADER_BYTES: usize = 64 << 10;
/// So many connections over the limit are told why they are refused. Others are just closed.
const MOST_SURPLUS: usize = 64;
/// How long a connection that is to end may take.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Bound,
    Serving,
    Ending,
}

/// What a [`Server`] serves.
pub trait Handle: Send + Sync + 'static {
    /// The body of its answers.
    type Body: Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>> + Send + 'static;

    /// Answers a request. To limit the size of its body, and the time for that, is up to this.
    /// Its extensions have the client's [`SocketAddr`].
    fn handle(
        &self,
        request: Request<Incoming>,
    ) -> impl Future<Output = Response<Self::Body>> + Send;

    /// The answer on a connection that is over the limit.
    fn crowded(&self) -> Response<Self::Body>;
}

/// How a [`Server`] treats its connections.
pub struct Rules {
    connection_limit: usize,
    timeout: Duration,
    allows_half_close: bool,
    #[cfg(feature = "tls")]
    tls: Option<tokio_rustls::TlsAcceptor>,
}

impl Rules {
    /// `timeout` is for the handshake, and for each request's headers, counted from the last answer.
    pub fn new(connection_limit: usize, timeout: Duration) -> Self {
        Self {
            connection_limit,
            timeout,
            allows_half_close: false,
            #[cfg(feature = "tls")]
            tls: None,
        }
    }

    /// Goes on with a request whose client has closed its own side. By default it is dropped.
    #[must_use]
    pub fn allow_half_close(mut self) -> Self {
        self.allows_half_close = true;
        self
    }

    /// Speaks HTTPS, with this certificate.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, identity: &crate::Identity) -> Result<Self, rainband_core::Failure> {
        self.tls = Some(Arc::new(identity.server_config()?).into());
        Ok(self)
    }
}

/// Binds the first of a name's addresses that this machine has. To go on from one whose port is
/// taken would hide that.
pub fn bind(addresses: &[SocketAddr]) -> io::Result<std::net::TcpListener> {
    let mut bound = Err(io::Error::other("the name has no address"));
    for address in addresses {
        bound = std::net::TcpListener::bind(address);
        if (bound.as_ref().err()).is_none_or(|error| error.kind() == ErrorKind::AddrInUse) {
            break;
        }
    }
    bound
}

/// When it has been dropped, its port is free.
pub struct Server {
    phase: watch::Sender<Phase>,
    thread: Option<JoinHandle<()>>,
}

struct Site<H> {
    handler: H,
    rules: Rules,
    phase: watch::Sender<Phase>,
}

impl Server {
    /// Clients wait until [`serve`](Self::serve).
    pub fn start(
        socket: std::net::TcpListener,
        rules: Rules,
        handler: impl Handle,
    ) -> io::Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads((cores / 2).clamp(1, 4))
            .thread_name("rainband-http")
            .enable_all()
            .build()?;
        socket.set_nonblocking(true)?;
        let socket = {
            let _in_runtime = runtime.enter();
            TcpListener::from_std(socket)?
        };
        let phase = watch::Sender::new(Phase::Bound);
        let site = Arc::new(Site {
            handler,
            rules,
            phase: phase.clone(),
        });
        // A runtime cannot be dropped inside another, where the user's code may be.
        let thread = Some(thread::spawn(move || runtime.block_on(site.run(socket))));
        Ok(Self { phase, thread })
    }

    /// Begins to take connections.
    pub fn serve(&self) {
        self.phase.send_replace(Phase::Serving);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.phase.send_replace(Phase::Ending);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl<H: Handle> Site<H> {
    async fn run(self: Arc<Self>, socket: TcpListener) {
        _ = self
            .phase
            .subscribe()
            .wait_for(|phase| *phase != Phase::Bound)
            .await;
        let limit = self.rules.connection_limit;
        let places = Arc::new(Semaphore::new(limit));
        let surplus = Arc::new(Semaphore::new(MOST_SURPLUS));
        while let Some(accepted) = self.unless_ending(socket.accept()).await {
            let (stream, client) = match accepted {
                Ok(accepted) => accepted,
                Err(error) => {
                    // Out of file descriptors, say.
                    log::warn!("cannot take an HTTP connection: {error}");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let site = self.clone();
            if let Ok(place) = places.clone().try_acquire_owned() {
                tokio::spawn(async move { (site.connect(stream, client, true).await, place) });
            } else if let Ok(place) = surplus.clone().try_acquire_owned() {
                tokio::spawn(async move {
                    (
                        timeout(GRACE, site.connect(stream, client, false)).await,
                        place,
                    )
                });
            }
        }
        drop(socket);
        _ = timeout(GRACE, places.acquire_many(limit as u32)).await;
    }

    async fn connect(&self, mut stream: TcpStream, client: SocketAddr, has_place: bool) {
        _ = stream.set_nodelay(true);
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.rules.tls {
            let handshake = timeout(self.rules.timeout, tls.accept(&mut stream));
            if let Some(Ok(Ok(secured))) = self.unless_ending(handshake).await {
                self.converse(secured, client, has_place).await;
                self.part(stream).await;
            }
            return;
        }
        self.converse(&mut stream, client, has_place).await;
        self.part(stream).await;
    }

    async fn part(&self, mut stream: TcpStream) {
        // To close with input unread sends a reset, and the client would lose its answer.
        _ = stream.shutdown().await;
        let mut nowhere = tokio::io::sink();
        let rest = timeout(GRACE, tokio::io::copy(&mut stream, &mut nowhere));
        self.unless_ending(rest).await;
    }

    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        client: SocketAddr,
        has_place: bool,
    ) {
        let patience = self.rules.timeout;
        let (has_answered, is_handling) =
            (&Arc::new(AtomicBool::new(true)), &AtomicBool::new(false));
        let service = service_fn(|mut request: Request<Incoming>| async move {
            request.extensions_mut().insert(client);
            is_handling.store(true, Relaxed);
            let answer = match has_place {
                true => self.handler.handle(request).await,
                false => self.handler.crowded(),
            };
            has_answered.store(true, Relaxed);
            is_handling.store(false, Relaxed);
            // A stream may go on for as long as its client takes its parts.
            let has_answered = has_answered.clone();
            let note = move |_: &_| has_answered.store(true, Relaxed);
            Ok::<_, Infallible>(answer.map(|body| body.inspect_frame(note)))
        });
        // The time for headers runs while a connection is idle, too.
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .max_header_size(MOST_HEADER_BYTES)
            .half_close(self.rules.allows_half_close)
            .keep_alive(has_place)
            .serve_connection(TokioIo::new(stream), service);
        let mut connection = pin!(connection);
        // hyper has no limit for a client that does not read its answers.
        let stalled = pin!(async {
            while has_answered.swap(false, Relaxed) || is_handling.load(Relaxed) {
                sleep(patience.saturating_mul(3).max(GRACE)).await;
            }
        });
        if self
            .unless_ending(select(connection.as_mut(), stalled))
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    }

    async fn unless_ending<R>(&self, work: impl Future<Output = R>) -> Option<R> {
        let mut phase = self.phase.subscribe();
        let ending = pin!(async { _ = phase.wait_for(|phase| *phase == Phase::Ending).await });
        match select(ending, pin!(work)).await {
            Either::Left(_) => None,
            Either::Right((result, _)) => Some(result),
        }
    }
}
