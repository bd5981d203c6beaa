//! A gateway without sockets.

use fleet_protocols::{Dialogue, Fix, Format, Gate, Malformed, Millis, Protocol, Settings, decode};

pub const RECEIVED: Millis = 1_800_000_000_000;

#[derive(Default)]
pub struct Log {
    /// All others are registered.
    pub strangers: Vec<&'static str>,
    pub asked: Vec<String>,
    /// Of each payload.
    pub senders: Vec<String>,
    pub kept: Vec<(Format, Vec<u8>)>,
}

impl Gate for Log {
    type Device = usize;

    fn admit(&mut self, protocol: Protocol, identity: &str) -> Option<usize> {
        assert_eq!(protocol.identity(identity).as_deref(), Ok(identity));
        self.asked.push(identity.to_owned());
        (!self.strangers.contains(&identity)).then_some(self.asked.len() - 1)
    }

    fn keep(&mut self, device: usize, format: Format, payload: &[u8]) {
        self.senders.push(self.asked[device].clone());
        self.kept.push((format, payload.to_vec()));
    }
}

impl Log {
    pub fn decode(&self, settings: &Settings) -> (Vec<Fix>, Vec<String>) {
        let (mut fixes, mut errors) = (Vec::new(), Vec::new());
        for (format, payload) in &self.kept {
            let outcome = decode(*format, payload, settings, RECEIVED, &mut fixes);
            errors.extend(outcome.err().map(|error| error.to_string()));
        }
        (fixes, errors)
    }

    pub fn fixes(&self, settings: &Settings) -> Vec<Fix> {
        let (fixes, errors) = self.decode(settings);
        assert_eq!(errors, [""; 0]);
        fixes
    }

    pub fn formats(&self) -> Vec<Format> {
        self.kept.iter().map(|(format, _)| *format).collect()
    }
}

#[derive(Default)]
pub struct Connection<D> {
    pub session: D,
    pub log: Log,
    pub unread: Vec<u8>,
    pub replies: Vec<u8>,
}

impl<D: Dialogue> Connection<D> {
    pub fn after(bytes: &[u8]) -> Self {
        let mut connection = Self::default();
        connection.send(bytes).unwrap();
        connection
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        self.unread.extend(bytes);
        let taken = (self.session).hear(&self.unread, &mut self.log, &mut self.replies)?;
        self.unread.drain(..taken);
        Ok(())
    }

    pub fn refusal(&mut self, bytes: &[u8]) -> String {
        self.send(bytes).unwrap_err().to_string()
    }

    /// Hears a stream whole, and checks that the outcome is the same however it is cut.
    pub fn after_any_cuts(stream: &[u8]) -> Self {
        let whole = Self::after(stream);
        let in_two = (0..stream.len()).map(|at| vec![&stream[..at], &stream[at..]]);
        for pieces in in_two.chain([stream.chunks(1).collect()]) {
            let mut cut = Self::default();
            pieces.iter().for_each(|piece| cut.send(piece).unwrap());
            assert_eq!(cut.replies, whole.replies);
            assert_eq!(cut.log.kept, whole.log.kept);
            assert_eq!(cut.unread, whole.unread);
        }
        whole
    }
}

pub fn millis(time: &str) -> Millis {
    time.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}
