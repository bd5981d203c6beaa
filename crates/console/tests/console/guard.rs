//! Who gets an answer, and where a console listens.

use std::net::TcpListener;

use rainband::Secret;
use rainband::console::model::Phase;
use rainband::console::{Client, Settings};

use crate::rig::{Rig, idle};

const TOKEN: &str = "0123456789abcdef";

#[test]
fn another_sites_page_can_neither_read_nor_act() {
    let rig = Rig::of(idle);
    let own = format!("Origin: http://{}", rig.address);
    for header in [
        "Host: rebound.example",
        "Host: localhost.example:7246",
        "Host: 0.0.0.0",
        "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site",
        "Origin: https://example.com",
        "Origin: http://127.0.0.1:1",
        "Origin: null",
        "Referer: https://example.com/page",
    ] {
        for line in [
            "GET /api/status",
            "GET /metrics",
            "GET /drpc/f",
            "POST /api/stop",
        ] {
            assert_eq!(
                rig.ask(line, &[header]).refusal(),
                "403 FORBIDDEN",
                "{line}, {header}"
            );
        }
    }
    for header in [
        "Host: localhost:1",
        "Host: [::1]:1",
        "Sec-Fetch-Site: same-origin",
        "Sec-Fetch-Site: none",
        &own,
    ] {
        assert_eq!(
            rig.ask("GET /api/status", &[header]).status,
            200,
            "{header}"
        );
    }
    assert_eq!(rig.status().phase, Phase::Active);
    // A link may lead to the pages, which hold nothing, and which no other page can frame.
    let page = rig.ask("GET /", &["Sec-Fetch-Site: cross-site"]);
    assert!(
        page.status == 200
            && page.head.contains("frame-ancestors 'none'")
            && !page.head.contains("access-control")
    );
    for path in ["/pages/../api/status", "/pages/..%2FCargo.toml", "/pages/"] {
        assert_eq!(
            rig.ask(&format!("GET {path}"), &["Sec-Fetch-Site: cross-site"])
                .status,
            404
        );
    }
}

#[test]
fn with_a_token_every_route_that_tells_anything_asks_for_it() {
    let rig = Rig::with(Settings::default().address(0).token(TOKEN.into()), idle);
    let right = format!("Authorization: Bearer {TOKEN}");
    let document = rig
        .ask("GET /api/openapi.json", &[&right, "Host: proxy.example"])
        .json();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let line = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            let expected = if path.ends_with('z') { 200 } else { 401 };
            for wrong in [
                "X: y",
                "Authorization: Bearer 0123456789abcde",
                &format!("Authorization: Basic {TOKEN}"),
            ] {
                assert_eq!(rig.ask(&line, &[wrong]).status, expected, "{line}");
            }
        }
    }
    assert!(!rig.run.was_stopped());
}

#[test]
fn off_loopback_it_needs_a_token_and_tls_and_then_speaks_only_https() {
    let (directory, made) = (
        tempfile::tempdir().unwrap(),
        rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap(),
    );
    let [certificate, key] = ["certificate", "key"].map(|name| directory.path().join(name));
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let refusal = |settings: Settings| settings.open().err().unwrap().to_string();
    let everywhere = || Settings::default().address("0.0.0.0:0");
    assert!(refusal(everywhere()).ends_with("without a token and a TLS certificate"));
    assert!(refusal(everywhere().token(TOKEN.into())).ends_with("without a TLS certificate"));
    assert!(refusal(everywhere().tls(&certificate, &key)).ends_with("without a token"));
    assert!(refusal(everywhere().token("short".into())).contains("at least 16"));
    assert!(refusal(everywhere().token(Secret::file("missing"))).contains("missing"));
    assert!(refusal(everywhere().token(TOKEN.into()).tls(&key, &key)).contains("no certificate"));

    let rig = Rig::with(
        everywhere().token(TOKEN.into()).tls(&certificate, &key),
        idle,
    );
    let status = |scheme, token: &str, ca| {
        let url = format!("{scheme}://{}", rig.address.replace("0.0.0.0", "127.0.0.1"));
        Client::new(&url, Some(token.into()), ca)
            .unwrap()
            .status()
            .map_err(|error| error.to_string())
    };
    assert_eq!(
        status("https", TOKEN, Some(certificate.clone()))
            .unwrap()
            .name,
        "test"
    );
    assert_eq!(
        status("https", "wrong", Some(certificate)).unwrap_err(),
        "the token is missing or wrong"
    );
    assert!(
        status("https", TOKEN, None)
            .unwrap_err()
            .contains("certificate")
    );
    assert!(status("http", TOKEN, None).is_err());
}

#[test]
fn a_taken_default_port_is_passed_over_and_a_chosen_one_is_an_error() {
    let rigs = [(); 12].map(|()| Rig::with(Settings::default(), idle));
    assert!(
        rigs.iter()
            .all(|rig| rig.address.starts_with("127.0.0.1:") && rig.get("/livez").status == 200)
    );
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let error = Settings::default()
        .address(taken.local_addr().unwrap().port())
        .open()
        .err()
        .unwrap();
    assert!(
        error
            .to_string()
            .starts_with("the console cannot listen on")
    );
    assert!(
        Settings::default()
            .address("localhost")
            .open()
            .err()
            .unwrap()
            .to_string()
            .contains("HOST:PORT")
    );
}

#[test]
fn what_is_over_a_size_limit_is_refused() {
    let rig = Rig::of(|t| t.function("size").map("measure", String::len).reply());
    assert_eq!(
        rig.post("/drpc/size", vec![b'x'; 1 << 20]).body,
        "[[1048576]]"
    );
    assert_eq!(
        rig.post("/drpc/size", vec![b'x'; (1 << 20) + 1]).status,
        413
    );
    assert_eq!(
        rig.ask("GET /livez", &[&format!("X: {}", "x".repeat(70_000))])
            .status,
        431
    );
}
