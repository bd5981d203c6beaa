//! What connectors share, and yours can use too.

#![warn(missing_docs)]

pub mod journal;
mod pool;
mod secret;
#[cfg(feature = "server")]
pub mod server;
mod text_value;
#[cfg(feature = "tls")]
mod tls;

pub use pool::Pool;
pub use secret::{Secret, read_credentials};
/// Bytes for a sink's `Prepared`. A plain `Vec<u8>` would be stored a number at a time.
pub use serde_bytes::ByteBuf as Bytes;
pub use text_value::TextValue;
#[cfg(feature = "tls")]
pub use tls::{Identity, Tls, Verify};
