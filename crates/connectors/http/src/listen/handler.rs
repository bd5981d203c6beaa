//! From a request to its answer.

use std::io::Read;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{
    ACCEPT_ENCODING, ALLOW, AUTHORIZATION, CONTENT_ENCODING, ORIGIN, WWW_AUTHENTICATE,
};
use hyper::{HeaderMap, Method, Request, StatusCode};
use rainband_kit::Bytes;
use rainband_kit::server::Handle;

use super::Settings;
use super::decode::{self, Decode};
use super::inbox::Stored;
use super::intake::Door;
use super::keys::Key;
use super::refusal::{Answer, Refusal, answer};
use crate::credentials::Credentials;

pub(super) struct Handler<D: Decode> {
    pub format: Arc<D>,
    pub settings: Settings,
    pub door: Door<D::Out>,
}

impl<D: Decode> Handle for Handler<D> {
    type Body = Full<hyper::body::Bytes>;

    async fn handle(&self, request: Request<Incoming>) -> Answer {
        self.take(request)
            .await
            .unwrap_or_else(Refusal::into_answer)
    }

    fn crowded(&self) -> Answer {
        Refusal::for_now("there are too many connections").into_answer()
    }
}

impl<D: Decode> Handler<D> {
    async fn take(&self, request: Request<Incoming>) -> Result<Answer, Refusal> {
        self.check_sender(request.headers())?;
        self.check_target(&request)?;
        let (head, body) = request.into_parts();
        let (name, is_gzip) = (key_name(&head.headers)?, is_gzip(&head.headers)?);
        let mut body = self.receive(body).await?;
        if is_gzip {
            body = self.gunzip(&body)?;
        }
        let records = decode::records(&*self.format, &body).map_err(bad)?;
        let receipt = format!("{{\"records\":{}}}\n", records.len());
        let stored = Stored {
            key: name.map(|name| Key::new(name, &body)),
            body: Bytes::from(body),
        };
        self.door.store(stored, records).await?;
        Ok(answer("application/json", receipt))
    }

    fn check_sender(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(credentials) = &self.settings.credentials else {
            // Any page that the machine's user visits could post to loopback.
            return match headers.contains_key(ORIGIN) && !self.settings.is_public {
                true => Err(Refusal::new(
                    StatusCode::FORBIDDEN,
                    "it takes nothing from web pages",
                )),
                false => Ok(()),
            };
        };
        let given = headers.get(AUTHORIZATION).map(|given| given.as_bytes());
        let challenge = match credentials {
            Credentials::Bearer(_) => "Bearer realm=\"rainband\"",
            Credentials::Basic { .. } => "Basic realm=\"rainband\", charset=\"UTF-8\"",
        };
        match credentials.admit(&String::from_utf8_lossy(given.unwrap_or_default())) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the credentials are missing or wrong",
            )
            .with(WWW_AUTHENTICATE, challenge)),
            Err(failure) => {
                log::warn!("the listener cannot check credentials: {failure}");
                Err(Refusal::for_now("credentials cannot be checked"))
            }
        }
    }

    fn check_target(&self, request: &Request<Incoming>) -> Result<(), Refusal> {
        if self
            .settings
            .path
            .as_ref()
            .is_some_and(|path| path != request.uri().path())
        {
            Err(Refusal::new(
                StatusCode::NOT_FOUND,
                "nothing listens at this path",
            ))
        } else if request.method() != Method::POST {
            Err(
                Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "it takes only POST")
                    .with(ALLOW, "POST"),
            )
        } else {
            Ok(())
        }
    }

    async fn receive(&self, body: Incoming) -> Result<Vec<u8>, Refusal> {
        let Settings {
            body_limit,
            timeout,
            ..
        } = self.settings;
        if body.size_hint().lower() > body_limit as u64 {
            return Err(self.too_large());
        }
        let receive = async {
            let (mut body, mut bytes) = (Limited::new(body, body_limit), Vec::new());
            // Copied as they come, since each small frame would pin a whole read buffer.
            while let Some(frame) = body.frame().await {
                match frame {
                    Ok(frame) => bytes.extend_from_slice(&frame.into_data().unwrap_or_default()),
                    Err(error) if error.is::<LengthLimitError>() => return Err(self.too_large()),
                    Err(error) => return Err(bad(error)),
                }
            }
            Ok(bytes)
        };
        tokio::time::timeout(timeout, receive).await.map_err(|_| {
            let cause = format!("the body did not arrive in {timeout:?}");
            Refusal::new(StatusCode::REQUEST_TIMEOUT, cause)
        })?
    }

    fn gunzip(&self, packed: &[u8]) -> Result<Vec<u8>, Refusal> {
        let (limit, mut body) = (self.settings.body_limit, Vec::new());
        match MultiGzDecoder::new(packed)
            .take(limit as u64 + 1)
            .read_to_end(&mut body)
        {
            Ok(length) if length > limit => Err(self.too_large()),
            Ok(_) => Ok(body),
            Err(error) => Err(bad(format_args!("the body is not valid gzip: {error}"))),
        }
    }

    fn too_large(&self) -> Refusal {
        let cause = format!(
            "the body is over the limit of {} bytes",
            self.settings.body_limit
        );
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    }
}

fn bad(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, cause)
}

/// The IETF draft puts a key in quotes, and most clients do not.
fn key_name(headers: &HeaderMap) -> Result<Option<&[u8]>, Refusal> {
    let mut values = headers.get_all("idempotency-key").iter();
    match (values.next().map(|value| value.as_bytes()), values.next()) {
        (_, Some(_)) => Err(bad("there is more than one Idempotency-Key")),
        (Some(b"" | b"\"\""), _) => Err(bad("the Idempotency-Key is empty")),
        (Some([b'"', name @ .., b'"']), _) => Ok(Some(name)),
        (name, _) => Ok(name),
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, Refusal> {
    let encoding = headers.get(CONTENT_ENCODING);
    match encoding
        .map(|value| value.as_bytes().to_ascii_lowercase())
        .as_deref()
    {
        None | Some(b"" | b"identity") => Ok(false),
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(_) => Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "the only Content-Encoding is gzip",
        )
        .with(ACCEPT_ENCODING, "gzip")),
    }
}
