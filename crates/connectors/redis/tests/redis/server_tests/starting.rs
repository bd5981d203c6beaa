use rainband_kit::{Identity, Secret};
use rainband_redis::{Server, server as at};
use rainband_services::Certificates;
use rainband_services::redis::{PASSWORD, PORT, TLS_PORT};

use super::rig::*;

fn read_from(server: Server) -> Result<usize, String> {
    let rig = Rig::new();
    rig.add([1]);
    let t = rig.topology();
    let entries = t
        .source("entries", server.streams::<Number>([rig.key("s")]))
        .collect("all");
    take(t, &entries, 1).map(|all| all.len())
}

#[test]
#[ignore = "needs a server"]
fn a_wrong_address_or_password_fails_at_start_and_is_not_shown() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    Rig::new().run("ACL SETUSER plain on >hunter2 ~* +@all -@transaction");
    for (url, cause) in [
        (format!("redis://:hunter2@127.0.0.1:{PORT}"), "WRONGPASS"),
        (format!("redis://127.0.0.1:{PORT}"), ": NOAUTH Auth"),
        (format!("redis://127.0.0.1:{TLS_PORT}"), "use `rediss://`"),
        (
            format!("redis://:{PASSWORD}@127.0.0.1:{PORT}/99"),
            &format!("{PORT}: DB index is out of range"),
        ),
        (
            format!("redis://plain:hunter2@127.0.0.1:{PORT}"),
            "no permissions",
        ),
        (format!("redis://:hunter2@{closed}"), "refused"),
        ("redis://user:hunter2".into(), "not of the form"),
    ] {
        let error = read_from(at(url)).unwrap_err();
        assert!(
            error.contains(cause) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
#[ignore = "needs a server"]
fn a_missing_key_or_one_of_another_type_fails_at_start() {
    let rig = Rig::new();
    let start = || {
        let t = rig.topology();
        rig.numbers(&t);
        t.start().map(drop).map_err(|error| error.to_string())
    };
    assert_fails(start(), "has no stream");
    rig.run("SET @s text");
    assert_fails(start(), "is a string, and not a stream");
}

#[test]
#[ignore = "needs a server"]
fn tls_checks_both_ends_and_a_user_logs_in() {
    Rig::new().run("ACL SETUSER reader on >secret ~* +@read +@connection +@transaction");
    let identity = Identity {
        certificate: Certificates::certificate("client"),
        key: Certificates::key("client"),
    };
    let with = |login: &str, host: &str, ca| {
        let server = at(format!("rediss://{login}@{host}:{TLS_PORT}"));
        server
            .ca(Certificates::certificate(ca))
            .identity(identity.clone())
    };
    let login = format!(":{PASSWORD}");
    assert_eq!(
        read_from(with("reader", "localhost", "ca").password(Secret::new("secret"))),
        Ok(1)
    );
    assert_fails(
        read_from(with(&login, "localhost", "stranger")),
        "UnknownIssuer",
    );
    assert_fails(
        read_from(with(&login, "127.0.0.1", "ca")),
        "not valid for name",
    );
}
