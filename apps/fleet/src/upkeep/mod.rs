//! Looking after a service's data: backup and restore, retention, and the export and removal of a company.

mod backup;
mod chores;
mod copy;
mod eraser;
mod export;
mod manifest;
mod pin;
mod removal;
mod restore;
mod retention;
mod site;

pub use backup::back_up;
pub use chores::Chores;
pub use copy::copy_databases;
pub use export::export;
pub use manifest::Manifest;
pub use removal::{erase_remains, remove_company};
pub use restore::{refuse_half_restored, restore};
