//! Phones, and other devices that speak OsmAnd's protocol.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use fleet_protocols::{MOST_FRAME_BYTES, osmand};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use hyper::{Request, Response};
use rainband::kit::server::{Handle, Rules, Server};
use tokio::time::timeout;

use super::door::{Door, Visit};

/// For a request's headers, and for its body.
const PATIENCE: Duration = Duration::from_secs(15);

struct OsmAnd(Arc<Door>);

pub(super) fn serve(
    socket: TcpListener,
    door: Arc<Door>,
    connections: usize,
) -> io::Result<Server> {
    let server = Server::start(
        socket,
        Rules::new(connections, PATIENCE).allow_half_close(),
        OsmAnd(door),
    )?;
    server.serve();
    Ok(server)
}

/// A device takes the body of a 200 for a command, so that has none.
pub(super) fn answer((status, cause): (u16, String)) -> Response<Full<Bytes>> {
    let response = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, "text/plain; charset=utf-8");
    let response = response
        .header(X_CONTENT_TYPE_OPTIONS, "nosniff")
        .body(cause.into());
    response.expect("its status and headers are valid")
}

impl OsmAnd {
    async fn take(&self, request: Request<Incoming>) -> Result<(), (u16, String)> {
        let (head, body) = request.into_parts();
        let body = match timeout(PATIENCE, Limited::new(body, MOST_FRAME_BYTES).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {
                return Err((413, format!("the body is over {MOST_FRAME_BYTES} bytes")));
            }
            _ => return Err((408, "the body has not arrived".into())),
        };
        let query = head.uri.query().unwrap_or_default();
        let content_type = head
            .headers
            .get(CONTENT_TYPE)
            .and_then(|it| it.to_str().ok());
        let hear = |gate: &mut Visit<'_>| osmand::hear_request(query, content_type, &body, gate);
        let (heard, outcome) = self.0.let_in(None, hear).await;
        self.0.settle(&outcome).await;
        heard
    }
}

impl Handle for OsmAnd {
    type Body = Full<Bytes>;

    async fn handle(&self, request: Request<Incoming>) -> Response<Self::Body> {
        answer(
            self.take(request)
                .await
                .err()
                .unwrap_or((200, String::new())),
        )
    }

    fn crowded(&self) -> Response<Self::Body> {
        answer((503, "too many connections".into()))
    }
}
