//! The service from outside, as its command and its ports; and the analysis as a function.

mod client;
mod rig;

mod access;
mod alerts;
mod api;
mod commands;
mod driving_time;
mod faults;
mod formats;
mod gateway;
mod order;
mod real;
mod rules;
mod spoilers;
mod spreadsheets;
mod upkeep;
mod walls;
