//! Getting in, and being put out: passwords, links, sessions, keys, HTTPS and the audit log.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;

use crate::rig::*;

const PASSWORD: &str = "correct horse 電池";

fn token(link: &Value) -> &str {
    link.as_str().unwrap().rsplit('/').next().unwrap()
}

#[test]
fn the_first_operator_needs_the_printed_link_which_works_once() {
    let rig = Rig::new();
    let server = rig.serve_web("");
    let guest = server.guest();
    assert_eq!(guest.get("/api/site").ok()["needs_setup"], true);
    let setup = |token: &str, password: &str| json!({"token": token, "email": " Op@Example.com", "name": "Op", "password": password});
    let link = token(&server.addresses["setup"]);
    guest
        .post("/api/setup", setup("guess", PASSWORD))
        .refused(400, "bad_link");
    guest
        .post("/api/setup", setup(link, "short"))
        .refused(400, "weak_password");
    guest
        .post(
            "/api/password",
            json!({"token": link, "password": PASSWORD}),
        )
        .refused(400, "bad_link");
    let operator = guest.with_session("/api/setup", setup(link, PASSWORD));
    guest
        .post("/api/setup", setup(link, PASSWORD))
        .refused(400, "bad_link");
    assert_eq!(guest.get("/api/site").ok()["needs_setup"], false);

    let me = operator.get("/api/me").ok();
    assert_eq!(
        (&me["role"], &me["user"]["email"]),
        (&json!("operator"), &json!("op@example.com"))
    );
    operator
        .delete(&format!("/api/operators/{}", me["user"]["id"]))
        .refused(409, "last_operator");
    let company = json!({"name": "山田運送", "time_zone": "Asia/Tokyo", "day_start": "04:00"});
    operator.post("/api/companies", company.clone()).ok();
    operator
        .post("/api/companies", company)
        .refused(409, "name_taken");
    assert_eq!(
        pick(&operator.items("/api/companies"), "name day_start"),
        json!([["c", "00:00"], ["山田運送", "04:00"]])
    );

    server.stop();
    assert_eq!(rig.serve_web("").addresses.get("setup"), None);
    if rig.home().database.is_none() {
        let file = rig.data().join("office.db");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let read = "SELECT password_hash FROM users";
    let hash: String = rig.database("office").value(read, ()).unwrap().unwrap();
    assert!(hash.starts_with("$argon2id$"), "{hash}");
}

#[test]
fn guesses_are_limited_and_do_not_lock_out_others() {
    let rig = Rig::new();
    let (login, server) = (
        rig.add_user("c", "admin"),
        rig.serve_web("--trusted-proxy 127.0.0.1/32"),
    );
    let from = |addresses| server.guest().with_header("x-forwarded-for", addresses);
    let wrong = json!({"email": "ADMIN@c.example.com", "password": "not this one"});
    // What stands before the proxy's own entry is the client's to make up.
    for made_up in 0..10 {
        let client = server.guest().with_header(
            "x-forwarded-for",
            &format!("198.51.100.{made_up}, 192.0.2.1"),
        );
        client
            .post("/api/session", wrong.clone())
            .refused(401, "wrong_password");
    }
    from("192.0.2.1")
        .post("/api/session", login.clone())
        .refused(429, "too_many_attempts");
    from("192.0.2.2").post("/api/session", login).ok();
    let nobody = json!({"email": "nobody@example.com", "password": PASSWORD});
    from("192.0.2.2")
        .post("/api/session", nobody)
        .refused(401, "wrong_password");
    from("192.0.2.1")
        .post("/api/session", rig.json("user reset admin@c.example.com"))
        .ok();
}

#[test]
fn an_invited_user_has_a_role_until_that_is_taken_away() {
    let rig = Rig::new();
    let server = rig.serve_web("");
    let admin = rig.log_in(&server, "c", "admin");
    let invite = |role: &str| {
        admin.post(
            "/users",
            json!({"email": "d@example.com", "name": "D", "role": role}),
        )
    };
    invite("operator").refused(400, "invalid");
    let invited = invite("dispatcher").ok();
    invite("admin").refused(409, "email_taken");
    let (path, choice) = (
        format!("/users/{}", invited["user"]["id"]),
        json!({"token": token(&invited["link"]["url"]), "password": PASSWORD}),
    );
    let user = admin.with_session("/api/password", choice.clone());
    user.post("/api/password", choice).refused(400, "bad_link");

    let nothing = json!({"violation_ids": []});
    user.post("/acknowledgements", nothing.clone()).ok();
    admin
        .put(&path, json!({"name": "D", "role": "operator"}))
        .refused(400, "invalid");
    admin
        .put(&path, json!({"name": "D", "role": "read_only"}))
        .ok();
    user.post("/acknowledgements", nothing)
        .refused(403, "forbidden");

    // A link goes with the role of whoever has made it.
    admin.put(&path, json!({"name": "D", "role": "admin"})).ok();
    let link = user
        .post(&format!("{path}/password-link"), Value::Null)
        .ok();
    admin
        .put(&path, json!({"name": "D", "role": "read_only"}))
        .ok();
    user.post(
        "/api/password",
        json!({"token": token(&link["url"]), "password": PASSWORD}),
    )
    .refused(400, "bad_link");

    let stream = user.events("/events").unwrap();
    admin.delete(&format!("{path}/sessions")).ok();
    user.get("/live").refused(401, "not_logged_in");
    assert!(stream.count() <= 1);
    let login = json!({"email": "d@example.com", "password": PASSWORD});
    let user = user.with_session("/api/session", login.clone());
    admin.delete(&path).ok();
    user.get("/live").refused(401, "not_logged_in");
    user.post("/api/session", login)
        .refused(401, "wrong_password");
    admin
        .delete(&format!(
            "/users/{}",
            admin.get("/api/me").ok()["user"]["id"]
        ))
        .refused(409, "in_use");
}

#[test]
fn a_new_password_ends_the_other_sessions() {
    let rig = Rig::new();
    let (login, server) = (rig.add_user("c", "read-only"), rig.serve_web(""));
    let [here, there] =
        [(); 2].map(|()| server.guest().with_session("/api/session", login.clone()));
    let change = |old: &Value| {
        here.put(
            "/api/me/password",
            json!({"old_password": old, "password": PASSWORD}),
        )
    };
    change(&json!("not this one")).refused(401, "wrong_password");
    change(&login["password"]).ok();
    there.get("/api/me").refused(401, "not_logged_in");
    assert_eq!(
        pick(&here.items("/api/me/sessions"), "is_current address"),
        json!([[true, "127.0.0.1"]])
    );
    here.delete("/api/session").ok();
    here.get("/api/me").refused(401, "not_logged_in");
}

#[test]
fn a_key_works_until_it_is_revoked_and_all_of_it_is_in_the_audit_log() {
    let rig = Rig::new();
    let server = rig.serve_web("");
    let admin = rig.log_in(&server, "c", "admin");
    let made = admin
        .post("/keys", json!({"name": "erp", "role": "dispatcher"}))
        .ok();
    let program = admin.with_key(&made["secret"]);
    assert_eq!(pick(&program.items("/vehicles"), "name"), json!([["v"]]));
    program
        .post("/vehicles", json!({"name": "w"}))
        .refused(403, "forbidden");
    program.get("/api/me/sessions").refused(403, "forbidden");
    let stream = program.events("/events").unwrap();
    admin.delete(&format!("/keys/{}", made["key"]["id"])).ok();
    program.get("/vehicles").refused(401, "not_logged_in");
    assert!(stream.count() <= 1);

    // A form on another site would have the cookie at most.
    let mut forged = admin.clone();
    forged.headers.retain(|(name, _)| *name == "cookie");
    forged
        .post("/vehicles", json!({"name": "w"}))
        .refused(403, "forbidden");

    let user = "admin@c.example.com";
    assert_eq!(
        pick(
            &admin.items("/audit?limit=4"),
            "actor action details is_refused"
        ),
        json!([
            [user, "remove_key", {"name": "erp"}, false],
            ["key 1: erp", "create_vehicle", null, true],
            [user, "create_key", {"name": "erp", "role": "dispatcher"}, false],
            [user, "log_in", {"email": user}, false],
        ])
    );
}

#[test]
fn it_speaks_https_and_will_not_be_open_in_clear_text_unasked() {
    let rig = Rig::new();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let [certificate, key] = ["cert.pem", "key.pem"].map(|name| rig.data().join(name));
    std::fs::write(&certificate, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    let sockets = "--teltonika 127.0.0.1:0 --jt808 127.0.0.1:0 --osmand 127.0.0.1:0 --console off";
    rig.refuses(
        &format!("serve {sockets} --http 0.0.0.0:0"),
        "give `--public-url https://",
    );

    let server = rig.serve_web(&format!(
        "--tls-cert {} --tls-key {}",
        certificate.display(),
        key.display()
    ));
    let address = server.addresses["http"]
        .as_str()
        .unwrap()
        .strip_prefix("https://")
        .unwrap();
    let config = rainband::kit::Tls::with_ca(certificate)
        .client_config()
        .unwrap();
    let tls =
        rustls::ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
    let mut link = rustls::StreamOwned::new(tls, std::net::TcpStream::connect(address).unwrap());
    let (body, mut answer) = (rig.add_user("c", "admin").to_string(), String::new());
    let headers = format!(
        "Host: fleet\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    write!(
        link,
        "POST /api/session HTTP/1.1\r\n{headers}\r\n\r\n{body}"
    )
    .unwrap();
    link.read_to_string(&mut answer).unwrap();
    for part in [
        "200 OK",
        "set-cookie: __Host-fleet-session=",
        "HttpOnly; SameSite=Strict; Secure",
        "strict-transport-security",
    ] {
        assert!(answer.contains(part), "{answer}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn server_access_is_the_same_in_postgres() {
    use_postgres();
    an_invited_user_has_a_role_until_that_is_taken_away();
    a_key_works_until_it_is_revoked_and_all_of_it_is_in_the_audit_log();
}
