//! Log-in, TLS, and what fails at the start.

use std::net::TcpListener;
use std::time::Duration;

use rainband_core::{Failure, Lookup};
use rainband_mongodb::bson::{Bson, Document, doc, rawdoc};
use rainband_mongodb::{Collection, Secret};
use rainband_services::Certificates;
use rainband_services::mongodb::{self as servers, PASSWORD, PORT, Spare};

use crate::support::{Job, Server, assert_has};

const QUICK: &str = "serverSelectionTimeoutMS=1000";

fn sink_error(collection: &Collection) -> String {
    let written = Job::new().write::<Document>(&[], collection.insert());
    written.unwrap_err()
}

fn source_error(collection: &Collection) -> String {
    let job = Job::new();
    let t = job.topology();
    t.source("source", collection.changes::<Bson, Document>())
        .collect("all");
    t.run().unwrap_err().to_string()
}

#[test]
fn a_bad_url_is_refused_without_showing_its_password() {
    for (url, cause) in [
        ("mongodb://ann:123/secret@localhost/tests", "percent-encode"),
        ("mongodb://ann:123?secret@localhost/tests", "percent-encode"),
        ("mongodb://ann:123@secret@localhost/tests", "URL encoded"),
        ("postgres://ann:secret@localhost/tests", "scheme"),
        ("mongodb://ann:secret@localhost", "names no database"),
    ] {
        let collection = rainband_mongodb::server(url).collection("things");
        let error = sink_error(&collection);
        assert_has(&error, cause);
        let shown = format!("{error} {collection:?}");
        assert!(
            !shown.contains("secret") && !shown.contains("123"),
            "{shown}"
        );
    }
}

#[test]
fn a_command_gives_up_on_a_silent_server() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("mongodb://{}/tests", silent.local_addr().unwrap());
    let things = rainband_mongodb::server(url).collection("things");
    let things = things.patience(Duration::from_millis(20));
    let command = || rawdoc! { "find": "things" };
    for failure in [things.run(command()).err(), things.query(command()).err()] {
        assert!(matches!(failure, Some(Failure::Retry(it)) if it.contains("does not answer")));
    }
}

#[test]
#[ignore = "needs a server"]
fn server_takes_a_password_or_a_certificate_over_tls() {
    let table = Server::replica_set().create(doc! {});
    let by_password = rainband_mongodb::server(format!("mongodb://rainband@localhost:{PORT}"))
        .password(Secret::new(PASSWORD))
        .database("tests");
    let by_certificate = rainband_mongodb::server(format!(
        "mongodb://localhost:{PORT}/tests?authMechanism=MONGODB-X509"
    ));
    let by_certificate = by_certificate.identity(servers::client_identity());
    let (job, ids) = (
        Job::new(),
        [doc! { "_id": 1 }, doc! { "_id": 2 }, doc! { "_id": 3 }],
    );
    // The second run also ends the first's session, without a privilege to end others'.
    for (written, server) in [
        (1, &by_certificate),
        (2, &by_certificate),
        (3, &by_password),
    ] {
        let server = server.clone().ca(Certificates::certificate("ca"));
        let sink = server.collection(table.theirs.name()).insert();
        job.write(&ids[..written], sink).unwrap();
    }
    assert_eq!(table.all(), ids);
}

#[test]
#[ignore = "needs a server"]
fn server_gets_a_password_that_has_changed() {
    let table = Server::replica_set().create(doc! {});
    let file = tempfile::NamedTempFile::new().unwrap();
    let url = format!("mongodb://rainband@localhost:{PORT}/tests?authSource=admin");
    let server = rainband_mongodb::server(url).password(Secret::file(file.path()));
    let finder = server
        .collection(table.theirs.name())
        .look_up::<i32, Document>();
    std::fs::write(file.path(), "out of date").unwrap();
    assert!(matches!(finder.look_up(&[1]), Err(Failure::Retry(_))));
    std::fs::write(file.path(), PASSWORD).unwrap();
    assert_eq!(finder.look_up(&[1]), Ok(vec![None]));
}

#[test]
#[ignore = "needs a server"]
fn server_that_is_wrongly_named_or_trusted_fails_at_the_start() {
    servers::SERVICE.require();
    let url = format!("{}&{QUICK}", servers::url());
    let (ca, stranger) = (
        Certificates::certificate("ca"),
        Certificates::certificate("stranger"),
    );
    let by_number = url.replace("localhost", "127.0.0.1") + "&directConnection=true";
    for (server, cause) in [
        (
            rainband_mongodb::server(url.replace(PASSWORD, "hunter2")),
            "Authentication failed",
        ),
        (
            rainband_mongodb::server(format!("mongodb://localhost:{PORT}/tests")),
            "requires authentication",
        ),
        (
            rainband_mongodb::server(url.as_str()).ca(stranger),
            "UnknownIssuer",
        ),
        (
            rainband_mongodb::server(by_number).ca(ca),
            "not valid for name",
        ),
        (
            rainband_mongodb::server(url.as_str()).ca("missing.pem"),
            "missing.pem",
        ),
        (
            rainband_mongodb::server(url.as_str()),
            "the database `tests` has no collection `missing`",
        ),
    ] {
        let collection = server.collection("missing");
        for error in [sink_error(&collection), source_error(&collection)] {
            assert_has(&error, cause);
            assert!(!error.contains(PASSWORD) && !error.contains("hunter2"));
        }
    }
}

#[test]
#[ignore = "needs a server"]
fn server_that_is_standalone_or_gone_fails_at_the_start() {
    let spare = Spare::standalone().unwrap();
    let collection =
        rainband_mongodb::server(format!("{}?{QUICK}", spare.url())).collection("things");
    let collection = collection.create_if_missing();
    assert_has(sink_error(&collection), "standalone");
    assert_has(source_error(&collection), "standalone");
    let gone = rainband_mongodb::server(format!("{}?{QUICK}", spare.url()));
    drop(spare);
    assert_has(sink_error(&gone.collection("things")), "Connection refused");
}

#[test]
#[ignore = "needs a server"]
fn server_collection_of_the_wrong_kind_fails_at_the_start() {
    let server = Server::replica_set();
    let view = server.create(doc! { "viewOn": "other", "pipeline": [] });
    assert_has(source_error(&view.ours), "is a view");
    let capped = server.create(doc! { "capped": true, "size": 4096 });
    assert_has(sink_error(&capped.ours), "is capped");
    let collated = server.create(doc! { "collation": { "locale": "en", "strength": 2 } });
    let stored = Job::new().write::<(String, u64)>(&[], collated.ours.aggregates());
    assert_has(stored.unwrap_err(), "has a collation");
    let by_operator = Job::new().write::<Document>(&[], collated.ours.upsert_by(["$where"]));
    assert_has(by_operator.unwrap_err(), "not the name of a field");
}
