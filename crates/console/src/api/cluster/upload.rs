//! A package on its way to the store, a piece at a time.

use std::future::poll_fn;
use std::io::{self, Read};
use std::pin::Pin;

use axum::Json;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use rainband_cluster::MOST_PACKAGE_BYTES;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::timeout;

use super::{AtNode, Refused};
use crate::node_protocol::Stored;
use crate::settings::CLIENT_TIMEOUT;

const PIECES_IN_FLIGHT: usize = 4;

/// `None` is the package's end. Without that it is cut off, and must not be stored.
type Piece = Option<Bytes>;

pub(super) async fn store(node: AtNode, body: Body) -> Result<Json<Stored>, Refused> {
    check_size(body.size_hint().lower())?;
    let (sender, pieces) = mpsc::channel(PIECES_IN_FLIGHT);
    let current = Some(Bytes::new());
    let stored = node.ask(move |it| it.store_package(Reader { pieces, current }));
    receive(body, sender).await?;
    Ok(Json(Stored {
        code: stored.await?,
    }))
}

fn check_size(bytes: u64) -> Result<(), Refused> {
    if bytes <= MOST_PACKAGE_BYTES {
        return Ok(());
    }
    let cause = format!("a package may have up to {} MiB", MOST_PACKAGE_BYTES >> 20);
    Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
}

/// It reads on when the store has given up, so that the client gets to hear why.
async fn receive(mut body: Body, sender: Sender<Piece>) -> Result<(), Refused> {
    let mut bytes = 0;
    loop {
        let frame = timeout(
            CLIENT_TIMEOUT,
            poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)),
        );
        let late = |_| {
            Refused::new(
                StatusCode::REQUEST_TIMEOUT,
                "the package did not come in time",
            )
        };
        let Some(frame) = frame.await.map_err(late)? else {
            _ = sender.send(None).await;
            return Ok(());
        };
        let cut_off = |_| Refused::new(StatusCode::BAD_REQUEST, "the package is cut off");
        let piece = frame.map_err(cut_off)?.into_data().unwrap_or_default();
        bytes += piece.len() as u64;
        check_size(bytes)?;
        _ = sender.send(Some(piece)).await;
    }
}

struct Reader {
    pieces: Receiver<Piece>,
    current: Piece,
}

impl Read for Reader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.current.as_ref().is_some_and(Bytes::is_empty) {
            let next = self.pieces.blocking_recv();
            self.current = next.ok_or_else(|| io::Error::other("the package is cut off"))?;
        }
        let Some(piece) = &mut self.current else {
            return Ok(0);
        };
        let length = into.len().min(piece.len());
        into[..length].copy_from_slice(&piece.split_to(length));
        Ok(length)
    }
}
