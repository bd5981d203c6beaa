//! What a webhook sends, and what it makes of each answer.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::time::{Duration, SystemTime};

use rainband_conformance::Given;
use rainband_core::{Guarantee, Summary, Topology};
use rainband_http::{Secret, Webhook, secret_webhook, webhook};
use rainband_rig::wait_for;

use crate::receiver::{Post, Receiver, status};
use crate::{Scratch, reserve_port};

fn feeding(t: Topology, count: u32, hook: Webhook<u32>) -> Topology {
    t.source("in", Given::of(0..count).per_transaction(100))
        .sink("hook", hook);
    t
}

pub fn send(scratch: &Scratch, count: u32, hook: Webhook<u32>) -> Result<Summary, String> {
    feeding(scratch.topology(), count, hook)
        .run()
        .map_err(|error| error.to_string())
}

fn keys(posts: &[Post]) -> usize {
    HashSet::<_>::from_iter(posts.iter().map(Post::key)).len()
}

#[test]
fn records_go_in_order_on_one_connection_each_with_its_own_key() {
    let receiver = Receiver::new(|_, _| status(204));
    send(
        &Scratch::new(),
        3,
        webhook(receiver.url() + "?a=b").header("X-From", "test"),
    )
    .unwrap();
    assert_eq!(receiver.bodies(), ["0", "1", "2"]);
    let posts = receiver.posts();
    assert_eq!(keys(&posts), 3);
    for post in &posts {
        assert_eq!(
            (post.connection, &*post.path),
            (posts[0].connection, "/hook?a=b")
        );
        let headers = ["host", "content-type", "x-from"].map(|name| &*post.headers[name]);
        assert_eq!(
            headers,
            [&*receiver.address.to_string(), "application/json", "test"]
        );
    }
}

#[test]
fn a_request_is_repeated_with_its_key_and_those_before_it_are_not() {
    for guarantee in [Guarantee::ExactlyOnce, Guarantee::AtLeastOnce] {
        let receiver = Receiver::new(|_, before| match before {
            1 => None,
            2..=6 => status([500, 408, 429, 502, 503][before - 2]),
            _ => status(200),
        });
        let (scratch, t) = (Scratch::new(), Topology::new());
        t.threads(1).guarantee(guarantee);
        if guarantee == Guarantee::ExactlyOnce {
            t.state(scratch.path("state"));
        }
        feeding(t, 3, webhook(receiver.url())).run().unwrap();
        assert_eq!(receiver.bodies().concat(), "011111112");
        assert_eq!(keys(&receiver.posts()), 3);
    }
}

#[test]
fn a_request_that_gets_no_answer_in_time_is_repeated() {
    let is_repeated = AtomicBool::new(false);
    let receiver = Receiver::new(move |_, before| {
        is_repeated.fetch_or(before > 0, SeqCst);
        wait_for("it is repeated", || is_repeated.load(SeqCst));
        status(200)
    });
    send(
        &Scratch::new(),
        1,
        webhook(receiver.url()).timeout(Duration::from_millis(500)),
    )
    .unwrap();
    assert!(receiver.posts().len() >= 2 && keys(&receiver.posts()) == 1);
}

#[test]
fn retry_after_is_honoured_in_seconds_and_as_a_date() {
    let not_before = Mutex::new(SystemTime::UNIX_EPOCH);
    let receiver = Receiver::new(move |_, before| {
        let (now, mut not_before) = (SystemTime::now(), not_before.lock().unwrap());
        let date = httpdate::fmt_http_date(now + Duration::from_secs(1));
        let wait = match before {
            _ if now < *not_before => return status(403),
            0 => (now + Duration::from_secs(3), "3".into()),
            1 => (httpdate::parse_http_date(&date).unwrap(), date),
            _ => return status(200),
        };
        *not_before = wait.0;
        Some((429, format!("Retry-After: {}\r\n", wait.1), String::new()))
    });
    send(&Scratch::new(), 1, webhook(receiver.url())).unwrap();
    assert_eq!(receiver.bodies(), ["0"; 3]);
}

#[test]
fn a_refused_record_is_found_in_its_batch_and_the_rest_go_on() {
    let receiver = Receiver::new(|post, before| match post.body.contains('2') {
        true => Some((422, String::new(), "no twos\n".into())),
        false if (4..8).contains(&before) => status(503),
        false => status(200),
    });
    let scratch = Scratch::new();
    send(&scratch, 6, webhook(receiver.url()).batch(4)).unwrap();
    assert_eq!(
        receiver.bodies().concat(),
        "[0,1,2,3][0,1][2,3][2][3][3][3][3][3][4,5]"
    );
    assert_eq!(keys(&receiver.posts()), 6);
    let letters = scratch.letters();
    let cause = format!(
        "{} answered 422 Unprocessable Entity: no twos",
        receiver.address
    );
    assert!(
        matches!(&letters[..], [only] if only.content == 2 && only.cause == cause),
        "{letters:?}"
    );
}

#[test]
fn a_conflict_is_a_dead_letter_only_if_it_lasts() {
    let receiver = Receiver::new(|post, before| {
        status(if before == 0 || post.body == "1" {
            409
        } else {
            200
        })
    });
    let scratch = Scratch::new();
    send(&scratch, 3, webhook(receiver.url())).unwrap();
    assert_eq!(receiver.bodies().concat(), "0011112");
    assert!(matches!(&scratch.letters()[..], [only] if only.content == 1));
}

#[test]
fn a_wrong_set_up_ends_the_run_and_the_next_goes_on_with_the_same_key() {
    for code in [301, 308, 401, 403, 404, 405] {
        let receiver = Receiver::new(move |_, before| status(if before == 1 { code } else { 200 }));
        let scratch = Scratch::new();
        let error = send(&scratch, 3, webhook(receiver.url())).unwrap_err();
        assert!(error.contains(&format!("answered {code}")), "{error}");
        send(&scratch, 3, webhook(receiver.url())).unwrap();
        assert_eq!(receiver.bodies().concat(), "0112");
        assert_eq!((keys(&receiver.posts()), scratch.letters()), (3, vec![]));
    }
}

#[test]
fn a_run_that_is_stopped_in_an_outage_leaves_only_the_rest_to_the_next() {
    let is_down = Arc::new(AtomicBool::new(true));
    let seen = is_down.clone();
    let receiver = Receiver::new(move |_, before| {
        status(if before >= 700 && seen.load(SeqCst) {
            503
        } else {
            200
        })
    });
    let scratch = Scratch::new();
    let t = scratch.topology();
    t.timeout(Duration::from_secs(1));
    let running = feeding(t, 1500, webhook(receiver.url())).start().unwrap();
    wait_for("it is in trouble", || {
        running.summary().transactions.unwrap().trouble.is_some()
    });
    running.stop();
    let error = running.wait().unwrap_err().to_string();
    assert!(error.contains("answered 503"), "{error}");
    is_down.store(false, SeqCst);
    send(&scratch, 1500, webhook(receiver.url())).unwrap();
    let mut bodies = receiver.bodies();
    bodies.dedup();
    assert_eq!(
        bodies,
        Vec::from_iter((0..1500).map(|number| number.to_string()))
    );
}

#[test]
fn concurrency_is_used_and_bounded() {
    let (all_here, now, most) = (
        Barrier::new(4),
        AtomicUsize::new(0),
        Arc::new(AtomicUsize::new(0)),
    );
    let seen = most.clone();
    let receiver = Receiver::new(move |_, before| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        if before < 4 {
            all_here.wait();
        }
        now.fetch_sub(1, SeqCst);
        status(if (10..30).contains(&before) { 503 } else { 200 })
    });
    send(&Scratch::new(), 50, webhook(receiver.url()).concurrency(4)).unwrap();
    let posts = receiver.posts();
    assert_eq!((most.load(SeqCst), posts.len(), keys(&posts)), (4, 70, 50));
}

#[test]
fn credentials_are_sent() {
    let receiver = Receiver::new(|_, _| status(200));
    for hook in [
        webhook(receiver.url()).bearer(Secret::new("token")),
        webhook(receiver.url()).basic("ann", Secret::new("pw")),
        secret_webhook(Secret::new(format!("http://ann:p%77@{}", receiver.address))),
        webhook(receiver.url()).secret_header("Authorization", Secret::new("Key 1")),
    ] {
        send(&Scratch::new(), 1, hook).unwrap();
    }
    let posts = receiver.posts();
    let sent = Vec::from_iter(posts.iter().map(|post| &*post.headers["authorization"]));
    assert_eq!(
        sent,
        ["Bearer token", "Basic YW5uOnB3", "Basic YW5uOnB3", "Key 1"]
    );
    assert_eq!(
        (&*posts[2].path, &posts[2].headers["host"]),
        ("/", &receiver.address.to_string())
    );
}

#[test]
fn no_message_gives_a_secret_away_even_if_the_receiver_quotes_it() {
    let receiver = Receiver::new(|post, before| {
        let quotes = [
            "in\\/hush1234",
            "hush2",
            "hush3",
            &post.headers["authorization"],
            "hush5",
        ];
        Some((
            if before < 5 { 400 } else { 401 },
            String::new(),
            quotes[before % 5].into(),
        ))
    });
    let url = format!(
        "http://ann:hush3@{}/in/hush1234?key=hush2",
        receiver.address
    );
    let hook = || webhook(&url).secret_header("X-Key", Secret::new("hush5"));
    let scratch = Scratch::new();
    send(&scratch, 5, hook()).unwrap();
    let cause = format!(
        "{} answered 400 Bad Request, in words that quote the URL or a secret",
        receiver.address
    );
    assert_eq!(
        Vec::from_iter(scratch.letters().into_iter().map(|letter| letter.cause)),
        [&*cause; 5]
    );
    let error = send(&Scratch::new(), 1, hook()).unwrap_err();
    assert!(error.contains("401") && !error.contains("hush"), "{error}");
    let error = send(&Scratch::new(), 1, secret_webhook(Secret::new(&url))).unwrap_err();
    assert!(
        error.ends_with("the webhook answered 401 Unauthorized. Check the credentials"),
        "{error}"
    );
}

#[test]
fn a_wrong_address_fails_at_start() {
    let (_reserved, address) = reserve_port();
    let url = format!("http://{address}/hush");
    for (hook, cause) in [
        (
            webhook(&url),
            format!("{address} cannot be reached: Connection refused"),
        ),
        (
            webhook(format!("ftp://{address}/hush")),
            "must start with http:// or https://".into(),
        ),
        (
            webhook(format!("http://{address}/hush hush")),
            "URL cannot be read".into(),
        ),
        (
            webhook(format!("http://{address}99999/hush")),
            "has no valid port".into(),
        ),
        (
            webhook(&url).bearer(Secret::new("hush\nhush")),
            "`authorization` cannot stand in a header".into(),
        ),
    ] {
        let scratch = Scratch::new();
        let error = feeding(scratch.topology(), 1, hook)
            .start()
            .err()
            .unwrap()
            .to_string();
        assert!(error.contains(&cause) && !error.contains("hush"), "{error}");
    }
}
