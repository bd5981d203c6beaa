//! A client that costs next to nothing: one connection, and one request at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use anyhow::{Result, ensure};

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn to(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address.trim_start_matches("http://"))?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// The body of the answer, which must be a success.
    pub fn ask(&mut self, method: &str, path: &str, body: &str) -> Result<String> {
        let length = body.len();
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        self.0.get_mut().write_all(request.as_bytes())?;
        let (mut status, mut line, mut length) = (String::new(), String::new(), 0);
        self.0.read_line(&mut status)?;
        while self.0.read_line(&mut line)? > "\r\n".len() {
            if let Some((_, bytes)) = line
                .split_once(':')
                .filter(|it| it.0.eq_ignore_ascii_case("content-length"))
            {
                length = bytes.trim().parse()?;
            }
            line.clear();
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body)?;
        let body = String::from_utf8(body)?;
        ensure!(status.contains(" 200"), "{path}: {status} {body}");
        Ok(body)
    }
}
