//! Bolts with many calls in flight.
//!
//! The task polls the futures itself. One shared Tokio thread drives their sockets and timers.

use std::marker::PhantomData;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Runtime;

use crate::topology::{Fault, PANIC_LIMIT};
use crate::{Backoff, Bolt, Failure, Stream, Task, Token, Transient, Tuple, Workload};

/// A bolt whose `execute` is asynchronous. Add it to a topology as [`Async::new`]`(bolt)`.
///
/// Calls overlap, so it has no state. They run inside a Tokio runtime, and failures and panics
/// mean what they do for a [`Bolt`].
pub trait AsyncBolt: Send + Sync + 'static {
    /// The type of its inputs.
    type In: Tuple + Sync;
    /// The type of its default stream.
    type Out: Tuple;

    /// Handles one input. What it adds to `out` is emitted, anchored to the input, if it succeeds.
    fn execute(
        &self,
        input: &Self::In,
        out: &mut Vec<Self::Out>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// Runs an [`AsyncBolt`]: each task has up to 100 calls in flight, and emits in the order of its
/// input.
pub struct Async<B> {
    bolt: Arc<B>,
    in_flight: usize,
    ordered: bool,
}

impl<B: AsyncBolt> Async<B> {
    /// Wraps the bolt.
    pub fn new(bolt: B) -> Self {
        Self {
            bolt: Arc::new(bolt),
            in_flight: 100,
            ordered: true,
        }
    }

    /// Sets the most calls that each task has in flight.
    #[must_use]
    pub fn in_flight(mut self, calls: usize) -> Self {
        self.in_flight = calls;
        self
    }

    /// Emits each result when it is ready, so that a slow call holds up no other.
    #[must_use]
    pub fn unordered(mut self) -> Self {
        self.ordered = false;
        self
    }

    fn launch(&self, call: Call<B::In>, wait: Duration) -> BoxFuture<'static, Finished<B>> {
        let bolt = self.bolt.clone();
        Box::pin(async move {
            if !wait.is_zero() {
                tokio::time::sleep(wait).await;
            }
            let mut out = Vec::new();
            let execute = AssertUnwindSafe(async { bolt.execute(&call.input, &mut out).await });
            let result = match execute.catch_unwind().await {
                Ok(result) => result.map(|()| out).map_err(Fault::from),
                Err(panic) => Err(Fault::from_panic(&*panic)),
            };
            (call, result)
        })
    }

    /// Settles a call, or launches it again, in its old place.
    fn settle(
        &self,
        (mut call, result): Finished<B>,
        task: &mut Task<Self>,
    ) -> Result<(), Failure> {
        let wait = match result {
            Ok(tuples) => {
                for tuple in tuples {
                    task.emit_anchored([&mut call.token], tuple);
                }
                task.set_trouble(None);
                call.token.ack();
                return Ok(());
            }
            Err(Fault::Failed(Failure::Retry(cause))) => {
                task.set_trouble(Some(&cause));
                if call.token.is_tracked() && !task.component().retries_in_place() {
                    call.token.fail();
                    return Ok(());
                }
                task.counts().retried += 1;
                call.token.renew();
                call.retries = call.retries.saturating_add(1);
                Backoff::default().after(call.retries)
            }
            Err(Fault::Failed(stop @ Failure::Stop(_))) => return Err(stop),
            Err(fault) => {
                let panicked = matches!(fault, Fault::Panicked(_));
                task.counts().panics += u64::from(panicked);
                call.panics += 1;
                if !panicked || call.panics >= PANIC_LIMIT {
                    task.reject(call.token, &call.input, fault);
                    return Ok(());
                }
                Duration::ZERO
            }
        };
        match self.ordered {
            true => task.state.ordered.push_front(self.launch(call, wait)),
            false => task.state.unordered.push(self.launch(call, wait)),
        }
        Ok(())
    }
}

struct Call<T> {
    input: T,
    token: Token,
    retries: u32,
    panics: u32,
}

type Finished<B> = (
    Call<<B as AsyncBolt>::In>,
    Result<Vec<<B as AsyncBolt>::Out>, Fault>,
);

/// The calls of one task. Only one of the two sets is used.
pub struct InFlight<B: AsyncBolt> {
    ordered: FuturesOrdered<BoxFuture<'static, Finished<B>>>,
    unordered: FuturesUnordered<BoxFuture<'static, Finished<B>>>,
}

impl<B: AsyncBolt> Default for InFlight<B> {
    fn default() -> Self {
        Self {
            ordered: FuturesOrdered::new(),
            unordered: FuturesUnordered::new(),
        }
    }
}

fn runtime() -> Result<&'static Runtime, Failure> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder
            .worker_threads(1)
            .thread_name("rainband-io")
            .enable_all()
            .build()
    });
    runtime.as_ref().map_err(Failure::stop)
}

impl<B: AsyncBolt> Bolt for Async<B> {
    type In = B::In;
    type Out = B::Out;
    type State = Transient<InFlight<B>>;

    fn open(&self, _: &mut Task<Self>) -> Result<(), Failure> {
        if self.in_flight == 0 {
            return Err(Failure::stop(
                "it must be allowed at least one call in flight",
            ));
        }
        runtime().map(drop)
    }

    fn execute(&self, input: &B::In, task: &mut Task<Self>) -> Result<(), Failure> {
        let call = Call {
            input: input.clone(),
            token: task.hold(),
            retries: 0,
            panics: 0,
        };
        match self.ordered {
            true => task
                .state
                .ordered
                .push_back(self.launch(call, Duration::ZERO)),
            false => task.state.unordered.push(self.launch(call, Duration::ZERO)),
        }
        Ok(())
    }

    fn workload(&self, state: &Self::State) -> Workload {
        match state.ordered.len() + state.unordered.len() {
            0 => Workload::Idle,
            calls if calls < self.in_flight => Workload::Working,
            _ => Workload::Full,
        }
    }

    fn poll(&self, task: &mut Task<Self>, waker: &Waker) -> Result<(), Failure> {
        let _inside = runtime()?.enter();
        let context = &mut Context::from_waker(waker);
        while let Poll::Ready(Some(finished)) = match self.ordered {
            true => task.state.ordered.poll_next_unpin(context),
            false => task.state.unordered.poll_next_unpin(context),
        } {
            self.settle(finished, task)?;
        }
        Ok(())
    }
}

struct MapAsync<F, T>(F, PhantomData<fn(T)>);

impl<F, T, U, Answer> AsyncBolt for MapAsync<F, T>
where
    F: Fn(T) -> Answer + Send + Sync + 'static,
    Answer: Future<Output = Result<U, Failure>> + Send,
    T: Tuple + Sync,
    U: Tuple,
{
    type In = T;
    type Out = U;

    async fn execute(&self, input: &T, out: &mut Vec<U>) -> Result<(), Failure> {
        out.push((self.0)(input.clone()).await?);
        Ok(())
    }
}

impl<'t, T: Tuple + Sync> Stream<'t, T> {
    /// Replaces each tuple with the result of an asynchronous call, with [`Async`]'s defaults.
    pub fn map_async<U: Tuple, Answer>(
        self,
        name: &str,
        map: impl Fn(T) -> Answer + Send + Sync + 'static,
    ) -> Stream<'t, U>
    where
        Answer: Future<Output = Result<U, Failure>> + Send,
    {
        self.then(name, Async::new(MapAsync(map, PhantomData)))
    }
}
