//! What stands between a protocol and the gateway's sockets.

use crate::{Format, Malformed, Protocol};

/// No frame, message or request may be longer.
pub const MOST_FRAME_BYTES: usize = 64 << 10;

/// What a dialogue needs of the gateway.
pub trait Gate {
    /// A registered device.
    type Device: Copy;

    /// The device with this identity, which is in its [one spelling](Protocol::identity). `None` if
    /// it is not registered. It is asked again in each call of [`Dialogue::hear`] that has a frame,
    /// so that a removed device is cut off.
    fn admit(&mut self, protocol: Protocol, identity: &str) -> Option<Self::Device>;

    /// Queues a payload for the raw log.
    fn keep(&mut self, device: Self::Device, format: Format, payload: &[u8]);
}

/// One TCP connection's state.
pub trait Dialogue: Default + Send + 'static {
    /// Takes all whole frames from the front of `input`, and returns how many bytes they were.
    ///
    /// The gateway sends `replies` only when all that was kept is durable. It does so after an
    /// error too, and then closes the connection. A frame of more than [`MOST_FRAME_BYTES`] is an
    /// error as soon as that is known.
    fn hear(
        &mut self,
        input: &[u8],
        gate: &mut impl Gate,
        replies: &mut Vec<u8>,
    ) -> Result<usize, Malformed>;

    /// Whether a registered device has named itself.
    fn is_admitted(&self) -> bool;
}
