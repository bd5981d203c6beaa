//! The service from outside, as its command and its ports; and the analysis as a function.

mod client;
mod rig;
mod test_database;

mod access;
mod alerts;
mod api;
mod commands;
mod driving_time;
mod faults;
mod formats;
mod gateway;
mod order;
#[cfg(feature = "scale")]
mod postgres;
mod real;
mod rereading;
mod rules;
#[cfg(feature = "scale")]
mod scale;
mod spoilers;
mod spreadsheets;
mod upkeep;
mod walls;
#[cfg(feature = "scale")]
mod writers;
