//! The replies.

use super::frame::{Content, Datagram, Frame, check_counts, check_crc};
use crate::{Dialogue, Format, Gate, Malformed, Protocol};

/// One TCP connection.
#[derive(Debug, Default)]
pub struct Session {
    imei: Option<String>,
}

impl Dialogue for Session {
    fn hear(
        &mut self,
        input: &[u8],
        gate: &mut impl Gate,
        replies: &mut Vec<u8>,
    ) -> Result<usize, Malformed> {
        let mut rest = input;
        let mut admitted = None;
        let mut has_shown_life = false;
        while let Some(frame) = Frame::take(&mut rest)? {
            let device = match (&frame, &self.imei, admitted) {
                (Frame::Login { imei }, ..) => {
                    self.imei = None;
                    let device = admit(gate, imei);
                    replies.push(device.is_ok().into());
                    let device = device?;
                    self.imei = Some((*imei).to_owned());
                    has_shown_life = false;
                    device
                }
                (_, _, Some(device)) => device,
                (_, Some(imei), None) => admit(gate, imei)?,
                (Frame::Keepalive, None, None) => continue,
                (_, None, None) => return Err(Malformed::new("a packet came before the login")),
            };
            admitted = Some(device);
            match frame {
                Frame::Login { .. } => {}
                // Or else each byte of a flood would be an entry in the raw log.
                Frame::Keepalive if has_shown_life => {}
                Frame::Keepalive => {
                    gate.keep(device, Format::Heartbeat, &[]);
                    has_shown_life = true;
                }
                Frame::Packet { data, crc } => {
                    // On a count of 0 the device sends the packet again.
                    let count = match check_crc(data, crc) {
                        Ok(()) => keep(gate, device, data)?,
                        Err(_) => Some(0),
                    };
                    if let Some(count) = count {
                        replies.extend([0, 0, 0, count]);
                    }
                }
            }
        }
        Ok(input.len() - rest.len())
    }

    fn is_admitted(&self) -> bool {
        self.imei.is_some()
    }
}

/// Takes one UDP datagram. `reply` is to be sent when what was kept is durable, if it is not empty.
pub fn hear_datagram(
    mut datagram: &[u8],
    gate: &mut impl Gate,
    reply: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let Datagram {
        packet_id: [id_high, id_low],
        avl_id,
        imei,
        data,
    } = Datagram::take(&mut datagram)?;
    if !datagram.is_empty() {
        return Err(Malformed::new("the datagram is longer than it says"));
    }
    // There is no CRC to vouch for it.
    if let Content::Records {
        count, count_again, ..
    } = Content::of(data)?
    {
        check_counts(count, count_again)?;
    }
    let device = admit(gate, imei)?;
    if let Some(count) = keep(gate, device, data)? {
        reply.extend([0, 5, id_high, id_low, 1, avl_id, count]);
    }
    Ok(())
}

fn admit<G: Gate>(gate: &mut G, imei: &str) -> Result<G::Device, Malformed> {
    (gate.admit(Protocol::Teltonika, imei))
        .ok_or_else(|| Malformed::unregistered(Protocol::Teltonika, imei))
}

/// Returns the count to answer with, if there is to be an answer.
fn keep<G: Gate>(gate: &mut G, device: G::Device, data: &[u8]) -> Result<Option<u8>, Malformed> {
    Ok(match Content::of(data)? {
        Content::Records { count, .. } => {
            gate.keep(device, Format::Teltonika, data);
            Some(count)
        }
        Content::Text => {
            gate.keep(device, Format::Heartbeat, &[]);
            None
        }
    })
}
