//! What the benchmarks of the Rust engines share: data, user logic, options, measurement and check.
//!
//! A program makes a [`Run`], gives each source task a [`Pacer`] and its data, gives each sink task
//! a [`Tally`], and runs its engine inside [`Run::measure`]. `bench/jvm/workloads` is the same in
//! Java, with the same data. The benchmarks of windows and joins are in [`queries`], and
//! those of each operator in [`survey`].

mod counter;
mod options;
mod pacer;
mod payload;
pub mod queries;
mod random;
mod report;
mod run;
mod sentences;
pub mod survey;
mod tally;
mod visits;
mod window;

pub use counter::Counter;
pub use options::{Guarantee, Options, Workload};
pub use pacer::{Pace, Pacer};
pub use payload::payload;
pub use random::Keys;
pub use report::Report;
pub use run::Run;
pub use sentences::{Sentences, expected as expected_of_w1, words};
pub use tally::{Tally, Totals};
pub use visits::{Visit, Visits};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
