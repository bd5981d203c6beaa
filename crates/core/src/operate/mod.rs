//! Looking after a topology: its outline, its dead letters, its stored state, and its tasks apart.
//! The commands of [`main`](../fn.main.html) are made of this.

mod letters;
mod outline;
mod replay;
mod stored;

pub use crate::builder::apart::{Apart, Connection, Piece, Placement};
pub use crate::runtime::apart::{Departure, Emitted, Form, Inlet, Tree};
pub use letters::{Letter, dead_letters};
pub use outline::{InputOutline, Node, Outline};
pub use replay::Replayed;
pub use stored::{PartReport, StateEntry, StateReport, copy_state, inspect_state, replace_state};
