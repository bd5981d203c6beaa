//! Teltonika devices that send datagrams.

use std::io;
use std::sync::Arc;

use fleet_protocols::teltonika::hear_datagram;
use tokio::net::UdpSocket;
use tokio::sync::mpsc;

use super::door::Door;

/// For when all devices upload at once. The system cuts this to its own limit.
const BUFFER_BYTES: usize = 64 << 20;
const MOST_WAITING_REPLIES: usize = 1 << 16;

pub(super) fn prepare(socket: std::net::UdpSocket) -> io::Result<Arc<UdpSocket>> {
    socket.set_nonblocking(true)?;
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, BUFFER_BYTES)?;
    UdpSocket::from_std(socket).map(Arc::new)
}

/// What is lost either way, the device sends again.
pub(super) async fn serve(socket: Arc<UdpSocket>, door: Arc<Door>) {
    let (queue, mut waiting) = mpsc::channel(MOST_WAITING_REPLIES);
    let (sender, replier) = (socket.clone(), door.clone());
    tokio::spawn(async move {
        while let Some((outcome, peer, reply)) = waiting.recv().await {
            replier.settle(&outcome).await;
            _ = sender.send_to(Vec::as_slice(&reply), peer).await;
        }
    });
    let mut datagram = vec![0; usize::from(u16::MAX)];
    loop {
        let Ok((length, peer)) = socket.recv_from(&mut datagram).await else {
            continue;
        };
        let mut reply = Vec::new();
        let (heard, outcome) = door
            .let_in(Some(peer.ip()), |gate| {
                hear_datagram(&datagram[..length], gate, &mut reply)
            })
            .await;
        if let Err(cause) = heard {
            log::debug!("{peer}: {cause}");
        }
        if !reply.is_empty() {
            _ = queue.send((outcome, peer, reply)).await;
        }
    }
}
