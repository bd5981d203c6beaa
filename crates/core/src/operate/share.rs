//! What a cluster is built on: a topology's profile, and one worker's share of its run.

pub use crate::builder::share::{Profile, Share, Sketch, Spread};
pub use crate::runtime::remote::{ComponentLoad, HEAD, Load, Terminal, Transport};
pub use crate::tuple::{KEY_GROUPS, owner_of_group};
pub use crate::txn::store::Vault;
