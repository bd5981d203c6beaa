//! What the listener does past each of its limits.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rainband_rig::wait_for;

use crate::{Gate, PATIENCE, Scratch, Service, gzip, local, refusal};

/// Connects, and sends these bytes.
fn begin<T>(service: &Service<T>, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(service.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

/// All that comes until the listener closes the connection.
fn rest(stream: TcpStream) -> String {
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn a_body_over_the_limit_is_refused_however_it_comes() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().body_limit(1000));
    let too_large = (413, "the body is over the limit of 1000 bytes");
    assert_eq!(refusal(&service.send(&[], vec![b'a'; 4 << 20])), too_large);
    let packed = gzip(&[b'a'; 100_000]);
    assert!(packed.len() < 1000);
    let answer = crate::post(
        &crate::client(),
        &format!("http://{}", service.address),
        &[("Content-Encoding", "gzip")],
        packed,
    );
    assert_eq!(refusal(&answer.unwrap()), too_large);
    let chunk = format!("258\r\n{}\r\n", "a".repeat(600));
    let chunked = format!("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunk}{chunk}");
    assert!(rest(begin(&service, &chunked)).starts_with("HTTP/1.1 413"));
    let long_header = format!("POST / HTTP/1.1\r\nLong: {}\r\n\r\n", "a".repeat(70_000));
    assert!(rest(begin(&service, &long_header)).starts_with("HTTP/1.1 431"));
    assert_eq!(service.post([b'b'; 1000]), 200);
    assert_eq!(service.finish(1), ["b".repeat(1000).as_str()]);
}

#[test]
fn slow_and_idle_clients_are_let_go() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().timeout(Duration::from_millis(500)));
    let [silent, half_a_head, half_a_body, idle] = [
        "",
        "POST / HTTP/1.1\r\nConte",
        "POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\nha",
        "POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\nidle",
    ]
    .map(|request| begin(&service, request));
    assert_eq!([rest(silent), rest(half_a_head)], ["", ""]);
    assert!(rest(half_a_body).starts_with("HTTP/1.1 408"));
    assert!(rest(idle).starts_with("HTTP/1.1 200"));
    assert_eq!(service.finish(1), ["idle"]);
}

#[test]
fn a_body_that_is_cut_short_is_not_taken() {
    let scratch = Scratch::new();
    let service = scratch.serve(local());
    for (body, status) in [("ha", "400"), ("half", "200")] {
        let stream = begin(
            &service,
            &format!("POST / HTTP/1.1\r\nContent-Length: 4\r\n\r\n{body}"),
        );
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        assert_eq!(&rest(stream)[9..12], status);
    }
    assert_eq!(service.finish(1), ["half"]);
}

#[test]
fn connections_over_the_limit_are_told_to_come_back() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().connection_limit(1));
    let mut first = begin(&service, "POST / HTTP/1.1\r\nContent-Length: 1\r\n\r\na");
    first.read_exact(&mut [0; 12]).unwrap();
    let answer = service.send(&[], "b");
    assert_eq!(refusal(&answer), (503, "there are too many connections"));
    assert_eq!(answer.headers()["retry-after"], "1");
    drop(first);
    wait_for("there is a place", || service.post("c") == 200);
    assert_eq!(service.finish(2), ["a", "c"]);
}

#[test]
fn a_full_backlog_refuses_all_but_repeats_until_it_drains() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().backlog_limit(100));
    service.set_gate(Gate::Shut);
    let long = "a".repeat(100);
    assert_eq!(service.post_keyed("first", &long), 200);
    let answer = service.send(&[], "b");
    assert_eq!(
        refusal(&answer),
        (503, "too much is waiting to be processed")
    );
    assert_eq!(answer.headers()["retry-after"], "1");
    assert_eq!(service.post_keyed("first", &long), 200);
    service.set_gate(Gate::Open);
    wait_for("it has drained", || service.post("c") == 200);
    assert_eq!(service.finish(2), [&long, "c"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_requests_until_there_is_room() {
    let scratch = Scratch::new();
    // Segments are a quarter of this, so the second request begins a new one.
    let service = scratch.serve(local().journal(scratch.path("journal")).backlog_limit(400));
    let long = "a".repeat(100);
    assert_eq!(service.post(&long), 200);
    let next_segment = scratch.path("journal/requests/next");
    std::os::unix::fs::symlink("/dev/full", &next_segment).unwrap();
    let answer = service.send(&[("Idempotency-Key", "k")], "b");
    assert_eq!(
        refusal(&answer),
        (503, "the request cannot be stored: no storage space")
    );
    std::fs::remove_file(next_segment).unwrap();
    assert_eq!(service.post_keyed("k", "b"), 200);
    assert_eq!(service.finish(2), [&long, "b"]);
}
