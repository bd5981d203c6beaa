//! Reads a Flux file of Apache Storm, whose components are shell components, into a topology.
//!
//! ```no_run
//! use rainband_core::Topology;
//! use rainband_flux::{Filters, Flux};
//!
//! let topology = Topology::new();
//! Flux::load("word-count.yaml".as_ref(), &Filters::default())?.add_to(&topology)?;
//! topology.run()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![warn(missing_docs)]

mod build;
mod classes;
mod component;
mod config;
mod filters;
mod in_file;
mod load;
mod model;

pub use filters::Filters;
pub use load::{Flux, is_flux};
