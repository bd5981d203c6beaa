//! The console, over HTTP. `../browser` has the tests of its pages.

mod findings;
mod guard;
mod queries;
mod rig;
mod routes;
