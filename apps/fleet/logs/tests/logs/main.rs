//! The logs against real servers, and the cleaner's policy against a log in memory.

mod cleaner;
mod kafka;
mod mongodb;
