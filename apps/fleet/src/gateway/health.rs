//! The port that a load balancer checks.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::{Request, Response};
use rainband::kit::server::{Handle, Rules, Server};

use super::Vitals;
use super::http::answer;

const MOST_CONNECTIONS: usize = 64;
const PATIENCE: Duration = Duration::from_secs(5);

struct Health(Arc<Vitals>);

/// Answers until the result is dropped.
pub fn serve(socket: TcpListener, vitals: &Arc<Vitals>) -> io::Result<Server> {
    let rules = Rules::new(MOST_CONNECTIONS, PATIENCE).allow_half_close();
    Server::start(socket, rules, Health(vitals.clone())).inspect(Server::serve)
}

impl Handle for Health {
    type Body = Full<Bytes>;

    async fn handle(&self, request: Request<Incoming>) -> Response<Self::Body> {
        answer(match (request.uri().path(), self.0.trouble()) {
            ("/livez", _) => (200, "live\n".into()),
            ("/readyz", None) => (200, "ready\n".into()),
            ("/readyz", Some(trouble)) => (503, format!("{trouble}\n")),
            _ => (404, "there are /livez and /readyz\n".into()),
        })
    }

    fn crowded(&self) -> Response<Self::Body> {
        answer((503, "too many connections\n".into()))
    }
}
