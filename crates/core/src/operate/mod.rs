//! Looking after a topology: its outline, its dead letters, its stored state, its tasks apart, and
//! what it is doing now.
//! The commands of [`main`](../fn.main.html) are made of this.

mod letters;
mod live;
mod outline;
mod replay;
pub mod share;
mod stored;

pub use crate::builder::apart::{Apart, Connection, Piece, Placement};
pub use crate::metrics::{Attempt, AttemptStep, Excerpt, Incident, Survey, Trouble};
pub use crate::runtime::apart::{Departure, Emitted, Form, Inlet, Tree};
pub use crate::runtime::probe::Tapped;
pub use letters::{Letter, dead_letters};
pub use live::{
    ComponentView, Flank, Observation, Observer, Phase, ReadError, StateRead, TaskView,
    TransactionsView,
};
pub use outline::{InputOutline, Node, Outline};
pub use replay::Replayed;
pub use stored::{PartReport, StateEntry, StateReport, copy_state, inspect_state, replace_state};
