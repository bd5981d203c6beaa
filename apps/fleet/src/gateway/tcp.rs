//! Devices that keep a connection. Each has a task of its own, so a slow one holds up no other.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use fleet_protocols::Dialogue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::door::{Door, Visit};
use super::places::{Place, Places};

/// To name a registered device, and to take a reply.
const PATIENCE: Duration = Duration::from_secs(30);
/// A parked vehicle's device may report only once an hour.
const LONGEST_QUIET: Duration = Duration::from_secs(75 * 60);
/// A usual upload fits in one read.
const READ_BYTES: usize = 5 << 10;

pub(super) async fn serve<D: Dialogue>(
    listener: TcpListener,
    door: Arc<Door>,
    places: Arc<Places>,
) {
    let mut complained: Option<Instant> = None;
    loop {
        let trouble = match listener.accept().await {
            Ok((stream, peer)) => {
                let door = door.clone();
                let converse = |place| async move {
                    if let Err(error) = converse::<D>(stream, peer.ip(), &door, place).await {
                        log::debug!("{peer}: {error}");
                    }
                };
                if places.spawn(converse) {
                    continue;
                }
                "the limit on open files (`ulimit -n`) allows no more".into()
            }
            Err(error) => {
                sleep(Duration::from_millis(10)).await;
                error.to_string()
            }
        };
        if complained.is_none_or(|when| when.elapsed() > PATIENCE) {
            complained = Some(Instant::now());
            log::warn!("a device's connection cannot be taken: {trouble}");
        }
    }
}

async fn converse<D: Dialogue>(
    mut stream: TcpStream,
    address: IpAddr,
    door: &Door,
    mut place: Place,
) -> io::Result<()> {
    let (mut dialogue, mut input, mut replies) = (D::default(), Vec::new(), Vec::new());
    let mut deadline = Instant::now() + PATIENCE;
    loop {
        timeout_at(deadline, stream.readable()).await??;
        // The buffer is kept only for an unfinished frame, so an idle connection costs little.
        input.reserve(READ_BYTES);
        if timeout_at(deadline, stream.read_buf(&mut input)).await?? == 0 {
            return Ok(());
        }
        let hear = |gate: &mut Visit<'_>| dialogue.hear(&input, gate, &mut replies);
        let (taken, outcome) = door.let_in(Some(address), hear).await;
        outcome.device.inspect(|&device| place.claim(device));
        if taken.as_ref().is_ok_and(|&taken| taken == input.len()) {
            input = Vec::new();
        } else if let Ok(taken) = taken {
            input.drain(..taken);
        }

        door.settle(&outcome).await;
        timeout(PATIENCE, stream.write_all(&replies)).await??;
        replies.clear();
        taken.map_err(io::Error::other)?;
        if dialogue.is_admitted() {
            deadline = Instant::now() + LONGEST_QUIET;
        }
    }
}
