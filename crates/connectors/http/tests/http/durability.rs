//! What is acknowledged counts once, in order, across runs.

use std::fs;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rainband_core::{Bolt, Failure, Guarantee, PerTask, Task, Topology};
use rainband_http::{Listener, listen};
use rainband_rig::wait_for;

use crate::{Gate, Scratch, Service, client, local, post, refusal, reserve_port, stop};

/// With a segment for about each five requests.
fn small(scratch: &Scratch) -> Listener {
    local().journal(scratch.path("journal")).backlog_limit(1000)
}

pub fn segments(directory: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(
        fs::read_dir(directory)
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
    paths.sort();
    paths
}

pub fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

/// Runs until requests with these numbers as keys and bodies are committed. Returns how many count.
fn take_numbers(scratch: &Scratch, numbers: std::ops::Range<u32>, new: usize) -> usize {
    let service = scratch.serve(small(scratch));
    for number in numbers.map(|number| number.to_string()) {
        wait_for("it is taken", || {
            service.post_keyed(&number, &number) == 200
        });
    }
    service.finish(new).len()
}

#[test]
fn what_a_failed_run_has_taken_is_read_by_the_next_on_the_same_port() {
    let (scratch, (_reserved, address)) = (Scratch::new(), reserve_port());
    let service = scratch.serve(listen(address).lines());
    service.set_gate(Gate::Shut);
    assert_eq!(
        [service.post("a\nb"), service.post_keyed("k", "c")],
        [200; 2]
    );
    service.set_gate(Gate::Broken);
    service.running.wait().unwrap_err();
    wait_for("it has stopped listening", || {
        TcpStream::connect(address).is_err()
    });

    let service = scratch.serve(listen(address).lines());
    assert_eq!([service.post_keyed("k", "c"), service.post("d")], [200; 2]);
    assert_eq!(service.finish(4), ["a", "b", "c", "d"]);
}

#[test]
fn requests_without_records_leave_no_backlog() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().lines().backlog_limit(1));
    assert_eq!(
        ["a", "b"].map(|key| service.post_keyed(key, "\n")),
        [200; 2]
    );
    assert_eq!(service.post("c"), 200);
    assert_eq!(service.finish(1), ["c"]);
}

#[test]
fn a_key_counts_once_and_only_with_its_body() {
    let scratch = Scratch::new();
    let service = scratch.serve(local());
    assert_eq!(
        ["k", "k", "\"k\"", "K", ""].map(|key| service.post_keyed(key, "a")),
        [200, 200, 200, 200, 400]
    );
    assert_eq!(
        refusal(&service.send(&[("Idempotency-Key", "k")], "b")),
        (422, "this Idempotency-Key has been used with another body")
    );
    assert_eq!([service.post("a"), service.post("end")], [200; 2]);
    assert_eq!(service.finish(4), ["a", "a", "a", "end"]);
}

#[test]
fn repeats_that_arrive_together_count_once_and_keep_their_order() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().json::<u32>());
    let url = format!("http://{}", service.address);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let client = client();
                for number in (0..50).map(|number| number.to_string()) {
                    let answer = post(&client, &url, &[("Idempotency-Key", &number)], &number);
                    assert_eq!(answer.unwrap().status(), 200);
                }
            });
        }
    });
    assert_eq!(service.post("50"), 200);
    assert_eq!(service.finish(51), Vec::from_iter(0..=50));
}

#[test]
fn committed_segments_go_and_their_keys_stay() {
    let scratch = Scratch::new();
    assert_eq!(take_numbers(&scratch, 0..30, 30), 30);
    let left = segments(&scratch.path("journal/requests"));
    assert!(
        left.len() == 1 && !left[0].ends_with("00000000000000000000.log"),
        "{left:?}"
    );
    assert_eq!(take_numbers(&scratch, 0..40, 10), 10);
    assert_eq!(take_numbers(&scratch, 0..41, 1), 1);
}

#[test]
fn keys_are_forgotten_by_number_and_by_age() {
    let scratch = Scratch::new();
    let service = scratch.serve(local().remember_keys(Duration::MAX, 2));
    for key in ["a", "b", "a", "c", "b", "a"] {
        assert_eq!(service.post_keyed(key, key), 200);
    }
    assert_eq!(service.finish(4), ["a", "b", "c", "a"]);

    let service = scratch.serve(local().remember_keys(Duration::from_millis(1), 2));
    wait_for("it is forgotten", || service.post_keyed("a", "new") == 200);
    assert_eq!(service.finish(1), ["new"]);
}

#[test]
fn a_journal_that_does_not_fit_the_state_is_refused() {
    let scratch = Scratch::new();
    let replace = |name: &str, by: &str| {
        fs::remove_dir_all(scratch.path(name)).unwrap();
        copy(&scratch.path(by), &scratch.path(name));
    };
    for (numbers, age) in [(0..1, "old"), (1..30, "new")] {
        take_numbers(&scratch, numbers.clone(), numbers.len());
        for name in ["state", "journal"] {
            copy(&scratch.path(name), &scratch.path(&format!("{age} {name}")));
        }
    }
    let is_refused = |cause: &str| {
        let error = scratch.error_of(small(&scratch));
        assert!(error.contains(cause), "{error}");
    };
    replace("state", "old state");
    is_refused("has deleted requests that the state has not read");
    replace("state", "new state");
    replace("journal", "old journal");
    is_refused("ends before the place that the state has read to");
    fs::remove_dir_all(scratch.path("journal")).unwrap();
    is_refused("is not the one that the state was reading");
}

#[test]
fn without_a_state_directory_it_needs_a_journal_and_goes_on_from_what_was_committed() {
    let weaker: [fn(&Topology) -> &Topology; 2] = [
        |t| t.guarantee(Guarantee::AtLeastOnce),
        Topology::state_in_memory,
    ];
    for weaken in weaker {
        let scratch = Scratch::new();
        let start = |listener| {
            let t = Topology::new();
            weaken(t.threads(1));
            Service::start(t, listener)
        };
        let error = start(local()).err().unwrap().to_string();
        assert!(error.contains("Call `journal` with a directory"), "{error}");
        for body in ["a", "b"] {
            let service = start(small(&scratch)).unwrap();
            assert_eq!(service.post(body), 200);
            assert_eq!(service.finish(1), [body]);
        }
    }
}

#[test]
fn a_journal_of_version_1_is_read_and_what_no_longer_parses_is_a_dead_letter() {
    let scratch = Scratch::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/journal-v1");
    copy(&fixture, &scratch.path("journal"));
    let service = scratch.serve(
        small(&scratch)
            .remember_keys(Duration::MAX, 100)
            .json::<u32>(),
    );
    // The first key's request is gone, and the second's is not.
    assert_eq!(
        [
            service.post_keyed("0", "99"),
            service.post_keyed("kept", "99")
        ],
        [422; 2]
    );
    assert_eq!(service.finish(3), [101, 102, 103]);
    let letters = scratch.letters();
    assert!(
        matches!(&letters[..], [only] if only.content == "not a number"),
        "{letters:?}"
    );
}

/// Fails once in the middle of a request, after it has changed its state.
struct Stumble(AtomicBool);

impl Bolt for Stumble {
    type In = u32;
    type Out = u32;
    type State = PerTask<u32>;

    fn execute(&self, &number: &u32, task: &mut Task<Self>) -> Result<(), Failure> {
        *task.state += 1;
        if number == 30_000 && !self.0.swap(true, Relaxed) {
            return Err(Failure::retry("a test"));
        }
        task.out.emit(number);
        Ok(())
    }
}

#[test]
fn a_rollback_reads_a_long_request_again() {
    let scratch = Scratch::new();
    let (t, listener) = (scratch.topology(), local().json::<u32>());
    let address = listener.address();
    t.transaction_length(Duration::from_millis(1));
    let collected = t
        .source("in", listener)
        .then("stumble", Stumble(false.into()))
        .collect("out");
    let running = t.start().unwrap();
    let numbers = Vec::from_iter(0..50_000);
    let url = format!("http://{}", address.get().unwrap());
    post(&client(), &url, &[], serde_json::to_vec(&numbers).unwrap()).unwrap();
    let mut found = Vec::new();
    wait_for("all arrive", || {
        found.extend(collected.take());
        found.len() >= numbers.len()
    });
    assert_eq!(running.summary().transactions.unwrap().rollbacks, 1);
    stop(running);
    assert_eq!(found, numbers);
}
