//! Why bytes cannot be read.

use std::borrow::Cow;
use std::fmt;

use crate::{MOST_FRAME_BYTES, Protocol};

/// Input that breaks its protocol, or comes from a device that is refused. It displays the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed(Cow<'static, str>);

impl Malformed {
    /// With this cause.
    pub fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        Self(cause.into())
    }

    pub(crate) fn unregistered(protocol: Protocol, identity: &str) -> Self {
        Self::new(format!("no {protocol} device {identity} is registered"))
    }

    pub(crate) fn too_long() -> Self {
        Self::new(format!("a frame may have at most {MOST_FRAME_BYTES} bytes"))
    }
}

impl fmt::Display for Malformed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Malformed {}
