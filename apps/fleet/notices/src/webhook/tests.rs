use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread;

use super::*;

/// Stands in for DNS: every name leads to one listener.
#[derive(Debug)]
struct Names(SocketAddr);

impl Resolver for Names {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut found = self.empty();
        found.push(self.0);
        Ok(found)
    }
}

const URL: &str = "http://receiver.test/hook?a=1#part";

fn sender_to(listener: &TcpListener, allowed: &[IpNet]) -> WebhookSender {
    WebhookSender::new(allowed, Names(listener.local_addr().unwrap()))
}

fn assert_no_caller(listener: &TcpListener) {
    listener.set_nonblocking(true).unwrap();
    let kind = listener.accept().unwrap_err().kind();
    assert_eq!(kind, io::ErrorKind::WouldBlock);
}

/// Sends one request, and gives its outcome and the lines of its head.
fn exchange(key: &SigningKey, mut answer: impl Read + Send) -> (Result<(), Error>, Vec<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sender = sender_to(&listener, &[network("127.0.0.1").unwrap()]);
    let result = thread::scope(|scope| {
        let receiver = scope.spawn(|| {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head = lines.take_while(|line| !line.is_empty()).collect();
            stream.read_exact(&mut [0; 2]).unwrap();
            _ = io::copy(&mut answer, stream.get_mut());
            _ = stream.get_mut().flush();
            head
        });
        let outcome = sender.send(URL, key, "msg_1", b"{}");
        (outcome, receiver.join().unwrap())
    });
    assert_no_caller(&listener);
    result
}

#[test]
fn a_request_is_signed_and_an_endless_answer_is_not_read() {
    let key = SigningKey::generate().unwrap();
    let endless = b"HTTP/1.1 200 OK\r\n\r\n".chain(io::repeat(b'a'));
    let (outcome, head) = exchange(&key, endless);
    assert_eq!(outcome, Ok(()));
    assert_eq!(head[0], "POST /hook?a=1 HTTP/1.1");
    let header = |name| head.iter().find_map(|l| l.strip_prefix(name)).unwrap();
    assert_eq!(header("webhook-id: "), "msg_1");
    let unix_s = header("webhook-timestamp: ").parse().unwrap();
    assert_eq!(
        header("webhook-signature: "),
        key.sign("msg_1", unix_s, b"{}")
    );
}

#[test]
fn a_failure_shows_only_the_status_and_a_redirect_is_one() {
    let key = SigningKey::generate().unwrap();
    for (answer, cause, is_permanent) in [
        ("HTTP/1.1 500 hidden\r\n\r\nhidden", "status 500", false),
        ("HTTP/1.1 410 Gone\r\n\r\n", "status 410", true),
        (
            "HTTP/1.1 302 Found\r\nlocation: /hidden\r\n\r\n",
            "redirects",
            true,
        ),
        ("220 hidden ESMTP\r\n\r\n", "not HTTP", false),
    ] {
        let error = exchange(&key, answer.as_bytes()).0.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(!error.to_string().contains("hidden"), "{error}");
        assert_eq!(error.is_permanent(), is_permanent, "{error}");
    }
}

#[test]
fn a_name_that_leads_to_loopback_is_not_connected_to() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sender = sender_to(&listener, &[]);
    assert_eq!(sender.check_url(URL), Ok(()));
    let key = SigningKey::generate().unwrap();
    assert_eq!(sender.send(URL, &key, "msg_1", b"{}"), Err(out_of_reach()));
    assert_no_caller(&listener);
}

#[test]
fn a_url_is_refused_by_its_text_where_that_tells() {
    let sender = WebhookOptions::default().open();
    for host in "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 １２７.0.0.1 [::1] \
        [::ffff:127.0.0.1] 0 localhost LOCALHOST. a.localhost"
        .split(' ')
    {
        let outcome = sender.check_url(&format!("https://{host}:8443/"));
        assert_eq!(outcome, Err(out_of_reach()), "{host}");
    }
    for (url, cause) in [
        ("", "must look like"),
        ("example.com/hook", "must look like"),
        ("ftp://example.com", "must look like"),
        ("https://me:secret@example.com", "a user or a password"),
        (&format!("https://example.com/{:2000}", 1), "longer than"),
    ] {
        let error = sender.check_url(url).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
