//! The least of an HTTP server and of an SMTP server. A test takes each connection when it is ready to.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use mail_parser::{Message, MessageParser};
use rainband_rig::wait_until;

use crate::rig::*;

pub struct Receiver(TcpListener);

/// A request that waits for its answer.
pub struct Call {
    stream: TcpStream,
    pub headers: HashMap<String, String>,
    body: Vec<u8>,
}

/// Without its end, and empty if the sender has gone.
fn read_line(stream: &mut impl BufRead) -> String {
    let mut line = String::new();
    stream.read_line(&mut line).unwrap();
    line.trim_end_matches(['\r', '\n']).into()
}

impl Receiver {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    pub fn url(&self) -> String {
        format!("http://{}/hook", self.address())
    }

    pub fn is_unused(&self) -> bool {
        self.0.accept().is_err()
    }

    fn accept(&self) -> BufReader<TcpStream> {
        let mut accepted = None;
        wait_until(|| {
            accepted = self.0.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_nonblocking(false).unwrap();
        BufReader::new(stream)
    }

    pub fn call(&self) -> Call {
        let mut stream = self.accept();
        assert_eq!(read_line(&mut stream), "POST /hook HTTP/1.1");
        let mut headers = HashMap::<String, String>::new();
        while let Some((name, value)) = read_line(&mut stream).split_once(": ") {
            headers.insert(name.into(), value.into());
        }
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        Call {
            stream: stream.into_inner(),
            headers,
            body,
        }
    }

    pub fn refuse_mail(&self) {
        write!(self.accept().get_mut(), "421 too busy\r\n").unwrap();
    }

    /// The addresses of its envelope, and the mail.
    pub fn mail(&self) -> (Vec<String>, Message<'static>) {
        let (mut stream, mut to, mut data) = (self.accept(), Vec::new(), String::new());
        let mut answer = "220 ready";
        while stream
            .get_mut()
            .write_all(format!("{answer}\r\n").as_bytes())
            .is_ok()
        {
            let line = read_line(&mut stream);
            to.extend(
                line.strip_prefix("RCPT TO:")
                    .map(|it| it.trim_matches(['<', '>']).to_owned()),
            );
            answer = match line.as_str() {
                "QUIT" | "" => break,
                "DATA" => {
                    stream.get_mut().write_all(b"354 go on\r\n").unwrap();
                    while !data.ends_with("\r\n.\r\n") {
                        assert_ne!(stream.read_line(&mut data).unwrap(), 0);
                    }
                    "250 taken"
                }
                _ => "250 ok",
            };
        }
        let data = data
            .strip_suffix(".\r\n")
            .unwrap()
            .replace("\r\n..", "\r\n.");
        assert!(data.is_ascii(), "{data}");
        (
            to,
            MessageParser::default().parse(&data).unwrap().into_owned(),
        )
    }
}

impl Call {
    /// Its body, if that is signed with this secret.
    #[track_caller]
    pub fn verified(&self, secret: &Value) -> Value {
        let key = secret.as_str().unwrap().strip_prefix("whsec_").unwrap();
        let mut mac = Hmac::<sha2::Sha256>::new_from_slice(&STANDARD.decode(key).unwrap()).unwrap();
        let [id, time, signature] =
            ["id", "timestamp", "signature"].map(|it| &self.headers[&format!("webhook-{it}")]);
        mac.update(&[format!("{id}.{time}.").as_bytes(), &self.body].concat());
        let signature = STANDARD.decode(signature.strip_prefix("v1,").unwrap());
        mac.verify_slice(&signature.unwrap()).unwrap();
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Each as its change and its kind.
    pub fn changes(&self) -> Vec<String> {
        let body: Value = serde_json::from_slice(&self.body).unwrap();
        let events = body["data"]["events"].as_array().unwrap().iter();
        let words = events.map(|it| format!("{} {}", it["change"], it["violation"]["kind"]));
        words.map(|it| it.replace('"', "")).collect()
    }

    pub fn answer(mut self, status: u16) {
        write!(
            self.stream,
            "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"
        )
        .unwrap();
    }
}
