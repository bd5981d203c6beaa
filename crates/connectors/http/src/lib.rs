//! Records from HTTP requests, and to webhooks.
//!
//! ```no_run
//! use rainband::{Topology, http};
//!
//! let t = Topology::new();
//! t.source("orders", http::listen("127.0.0.1:8080").json::<serde_json::Value>())
//!     .sink("notify", http::webhook("https://example.com/orders"));
//! ```
#![warn(missing_docs)]

mod credentials;
mod listen;
mod webhook;

pub use listen::{Address, Decode, Json, JsonLines, Lines, Listener, WholeText, listen};
pub use rainband_kit::{Identity, Secret, Tls, Verify};
pub use webhook::{Webhook, secret_webhook, webhook};

/// The manual's examples are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/http.md")]
struct Manual;
