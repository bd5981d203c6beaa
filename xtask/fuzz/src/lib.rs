//! Seeded mutation of valid samples, for the tests whose names start with `fuzz_`.

mod mutation;
mod rounds;

pub use fastrand::Rng;
pub use mutation::{garble, mutate};
pub use rounds::rounds;
