use std::net::TcpListener;

use rainband_conformance::Given;
use rainband_kafka::{Kafka, Mechanism, Utf8};
use rainband_kit::{Identity, Secret, Tls, Verify};
use rainband_rig::wait_for;
use rainband_services::Certificates;
use rainband_services::kafka::{
    PASSWORD, SERVICE, USER, WITH_CERTIFICATE, WITH_PASSWORD, WITH_TLS_AND_PASSWORD,
};

use crate::run::{Job, assert_fails, stop, trouble};
use crate::topic::{Topic, kafka, unique_name};

fn trusting(authority: &str) -> Tls {
    Tls::with_ca(Certificates::certificate(authority))
}

fn certified(tls: Tls) -> Tls {
    let (certificate, key) = (
        Certificates::certificate("client"),
        Certificates::key("client"),
    );
    let identity = Some(Identity { certificate, key });
    Tls { identity, ..tls }
}

fn logging_in(address: &str, mechanism: Mechanism, password: &str) -> Kafka {
    Kafka::new(address).login(mechanism, USER, Secret::new(password))
}

fn read(kafka: &Kafka, topic: &str) -> Result<String, String> {
    Job::new().words(kafka.source([topic], Utf8, Utf8))
}

fn write(kafka: &Kafka, topic: &str) -> Result<(), String> {
    Job::new().write(&[1], kafka.sink(topic).value(Utf8, |number| number))
}

#[test]
#[ignore = "needs a server"]
fn each_way_to_log_in_works() {
    let tls_and_password =
        logging_in(WITH_TLS_AND_PASSWORD, Mechanism::ScramSha512, PASSWORD).tls(trusting("ca"));
    let topic = Topic::new(1);
    write(&tls_and_password, &topic.0).unwrap();
    topic.settle();
    let checking = |verify, authority| Tls {
        verify,
        ..certified(trusting(authority))
    };
    let by_number = WITH_CERTIFICATE.replace("localhost", "127.0.0.1");
    for kafka in [
        tls_and_password,
        logging_in(WITH_PASSWORD, Mechanism::Plain, PASSWORD),
        logging_in(WITH_PASSWORD, Mechanism::ScramSha256, PASSWORD),
        Kafka::new(WITH_CERTIFICATE).tls(checking(Verify::Full, "ca")),
        Kafka::new(by_number).tls(checking(Verify::Authority, "ca")),
        Kafka::new(WITH_CERTIFICATE).tls(checking(Verify::Nothing, "stranger")),
    ] {
        assert_eq!(read(&kafka, &topic.0).unwrap(), "1");
    }
}

#[test]
#[ignore = "needs a server"]
fn a_wrong_set_up_fails_at_the_start_with_its_cause() {
    let (topic, missing) = (Topic::new(1).0, unique_name());
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let by_number = WITH_CERTIFICATE.replace("localhost", "127.0.0.1");
    let secured = |address: &str, tls| Kafka::new(address).tls(tls);
    let wrong = [
        (kafka(), &missing, "has no topic"),
        (Kafka::new(closed.to_string()), &topic, "Connection refused"),
        (
            logging_in(WITH_PASSWORD, Mechanism::Plain, "hunter2"),
            &topic,
            "Invalid username or password",
        ),
        (
            logging_in(WITH_PASSWORD, Mechanism::ScramSha256, "hunter2"),
            &topic,
            "invalid credentials",
        ),
        (
            secured(WITH_CERTIFICATE, certified(trusting("stranger"))),
            &topic,
            "certificate verify failed",
        ),
        (
            secured(&by_number, certified(trusting("ca"))),
            &topic,
            "certificate verify failed",
        ),
        (
            secured(WITH_CERTIFICATE, trusting("ca")),
            &topic,
            "certificate",
        ),
        (
            secured(WITH_CERTIFICATE, trusting("missing")),
            &topic,
            "missing.crt: No such file",
        ),
        (
            kafka().set("isolation.level", "read_uncommitted"),
            &topic,
            "`isolation.level` cannot be set",
        ),
        (
            kafka().set("sasl.pasword", "hunter2"),
            &topic,
            "No such configuration property",
        ),
    ];
    std::thread::scope(|scope| {
        for (kafka, topic, cause) in &wrong {
            scope.spawn(move || {
                for error in [
                    read(kafka, topic).unwrap_err(),
                    write(kafka, topic).unwrap_err(),
                ] {
                    assert!(
                        error.contains(cause) && !error.contains("hunter2"),
                        "{error}"
                    );
                }
            });
        }
    });
    let matching = |pattern| Job::new().words(kafka().source_matching(pattern, Utf8, Utf8));
    assert_fails(matching("("), "cannot use the pattern");
    assert_fails(matching(&missing), "no topic matches");
    assert_fails(Job::new().write(&[1], kafka().sink(&topic)), "call `value`");
}

#[test]
#[ignore = "needs a server"]
fn a_broker_that_is_away_is_shown_and_waited_for() {
    let (topic, jobs) = (Topic::new(2), [Job::new(), Job::new()]);
    let input = Given::of([1]).endless();
    let writing = jobs[0].serve(&input, kafka().sink(&topic.0).value(Utf8, |number| number));
    let following = jobs[1].follow(topic.source());
    following.expect("1");

    SERVICE.kill().unwrap();
    input.add([2]);
    let mut causes = [None, None];
    let shown = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        wait_for("trouble", || {
            causes = [&writing, &following.running].map(trouble);
            causes.iter().all(Option::is_some)
        })
    }));
    // Other tests need it, whatever becomes of this one.
    SERVICE.start().unwrap();
    shown.unwrap();
    let [of_sink, of_source] = causes.map(Option::unwrap);
    assert!(of_sink.contains(&topic.0), "{of_sink}");
    assert!(of_source.contains("cannot reach"), "{of_source}");

    following.expect("2");
    wait_for("health", || trouble(&following.running).is_none());
    stop(writing);
    following.stop();
}
