//! The command as a user runs it, outside the checkout.

mod cluster;
mod commands;
mod console;
mod examples;
mod formats;
mod fuzz;
mod letters;
mod limits;
mod mistakes;
mod new;
mod rig;
mod servers;
mod shell;
mod soak;
mod state;
mod steps;
mod storm;
mod tutorial;
