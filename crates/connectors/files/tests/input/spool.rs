//! Spool directories.

use std::sync::atomic::{AtomicBool, Ordering};

use rainband::files::{Spool, spool};
use rainband::{Failure, Guarantee, PerKey, Text};
use rainband_rig::wait_for;

use super::csv::{Sale, sale};
use super::*;

pub fn quickly(directory: PathBuf) -> Spool<impl Parse<Out = Text>> {
    spool(directory)
        .quiet_for(Duration::ZERO)
        .poll_every(Duration::from_millis(2))
}

impl Scratch {
    pub fn with_spool() -> Self {
        let scratch = Self::new();
        fs::create_dir(scratch.path("in")).unwrap();
        scratch
    }

    fn spool(&self) -> Spool<impl Parse<Out = Text> + use<>> {
        quickly(self.path("in"))
    }

    pub fn drop_in(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path("in").join(name);
        fs::rename(self.file("new", bytes), &path).unwrap();
        path
    }

    /// The names of all files below a directory, but for the spool's own.
    pub fn files_in(&self, directory: &str) -> Vec<String> {
        let all = glob::glob(self.path(directory).join("**/*").to_str().unwrap())
            .unwrap()
            .flatten();
        let names = all
            .filter(|path| path.is_file())
            .map(|path| path.file_name().unwrap().to_str().unwrap().to_string());
        names
            .filter(|name| name != "lock" && name != "owner")
            .collect()
    }
}

#[test]
fn files_are_read_oldest_first_and_deleted_and_unfinished_names_are_left() {
    let scratch = Scratch::with_spool();
    let long = "n".repeat(255);
    for (name, bytes, age) in [
        ("b", gzip("x\ny"), 40),
        ("a", "z\n".into(), 30),
        (&long, "w".into(), 20),
        ("empty", vec![], 10),
    ] {
        set_age(&scratch.drop_in(name, bytes), age);
    }
    let left = [".hidden", "c.PART", "d.tmp"];
    left.iter()
        .for_each(|name| drop(scratch.drop_in(name, "no\n")));
    let read = scratch
        .resume(scratch.spool().until_empty().parse(placed), 1)
        .unwrap();
    assert_eq!(
        json!(read.records),
        json!([["b", 1, "x"], ["b", 2, "y"], ["a", 1, "z"], [long, 1, "w"]])
    );
    assert_eq!(scratch.files_in("in"), left);
}

#[test]
fn a_new_file_under_an_old_name_is_new_and_overwrites_nothing() {
    let scratch = Scratch::with_spool();
    for tasks in [1, 3, 2] {
        scratch.drop_in("a.txt", "1\n");
        let source = scratch.spool().until_empty().move_to(scratch.path("done"));
        assert_eq!(
            scratch.resume(source.parse(number), tasks).unwrap().records,
            [1]
        );
    }
    let done = scratch.files_in("done");
    assert_eq!((done.len(), &*done[2]), (3, "a.txt"));
    assert!(
        done[..2].iter().all(|name| name.ends_with("-a.txt")),
        "{done:?}"
    );
}

#[test]
fn files_that_cannot_be_read_or_have_bad_rows_are_set_aside() {
    let scratch = Scratch::with_spool();
    let packed = gzip("item,unit_price\n".to_string() + &"lost,1\n".repeat(50_000));
    scratch.drop_in("cut.gz", &packed[..packed.len() - 3]);
    scratch.drop_in("header.csv", "a,b\n1,2\n");
    scratch.drop_in("mixed.csv", "item,unit_price\nbad,x\nmixed,1\n");
    scratch.drop_in("sound.csv", "item,unit_price\nsound,2\n");
    let read = scratch
        .resume(scratch.spool().until_empty().csv::<Sale>(), 1)
        .unwrap();
    assert_eq!(
        read.records,
        [sale("mixed", 1.0, None), sale("sound", 2.0, None)]
    );
    let bad = ["cut.gz", "header.csv", "mixed.csv"];
    assert_eq!(
        Vec::from_iter(read.letters.iter().map(|letter| &letter.content["file"])),
        bad
    );
    assert!(read.letters[1].cause.contains("no header was found"));
    assert_eq!(scratch.files_in("in/rejected"), bad);
    assert_eq!(scratch.files_in("in"), bad);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_waits_while_it_is_open_for_writing() {
    let scratch = Scratch::with_spool();
    let mut writer = fs::File::create(scratch.path("in/slow")).unwrap();
    writer.write_all(b"1").unwrap();
    scratch.drop_in("quick", "5\n");
    let mut live = scratch.start(scratch.spool().parse(number), 1);
    assert_eq!(live.take(1), [5]);
    writer.write_all(b"2\n").unwrap();
    drop(writer);
    assert_eq!(live.take(1), [12]);
    live.stop();
}

#[test]
fn a_file_waits_until_it_is_quiet() {
    let scratch = Scratch::with_spool();
    set_age(&scratch.drop_in("new", "1\n"), 7200);
    let live = scratch.start(scratch.spool().quiet_for(Duration::from_secs(3600)), 1);
    assert!(live.stop().is_empty());
    assert!(scratch.path("in/new").exists());
}

#[test]
fn what_is_appended_after_a_file_was_taken_is_read_too() {
    let scratch = Scratch::with_spool();
    let link = scratch.path("link");
    fs::hard_link(scratch.drop_in("a", "x\ny\n"), &link).unwrap();
    let has_grown = AtomicBool::new(false);
    let source = scratch.spool().until_empty().parse(move |line| {
        if !has_grown.swap(true, Ordering::SeqCst) {
            append(&link, "z\n");
        }
        placed(line)
    });
    let read = scratch.resume(source, 1).unwrap();
    assert_eq!(
        json!(read.records),
        json!([["a", 1, "x"], ["a", 2, "y"], ["a", 3, "z"]])
    );
    assert_eq!(scratch.files_in("in"), [""; 0]);
}

/// Leaves a file claimed, with nothing committed.
fn fail_in_the_middle(scratch: &Scratch) {
    scratch.drop_in("a", "1\n2\n");
    let t = Topology::new();
    t.state(scratch.path("state"));
    let numbers = t.source("in", scratch.spool().parse(number)).parallelism(3);
    numbers.map("fails", |&n| n).collect("out");
    rainband::testing::inject(&t, "fails", |_| Err(Failure::stop("broken")));
    t.run().unwrap_err();
    assert_eq!(scratch.files_in("in").len(), 1);
}

#[test]
fn a_spool_has_one_topology_at_a_time_and_unfinished_files_wait_for_their_state() {
    let (scratch, other) = (Scratch::with_spool(), Scratch::new());
    let run_other = || other.resume(scratch.spool().until_empty().parse(number), 1);
    let live = scratch.start(scratch.spool(), 1);
    let error = run_other().unwrap_err().to_string();
    assert!(error.ends_with("another topology is reading it"), "{error}");
    live.stop();
    fail_in_the_middle(&scratch);
    let error = run_other().unwrap_err().to_string();
    assert!(error.contains("another state has not finished"), "{error}");
    fs::remove_file(scratch.path("in/.rainband/owner")).unwrap();
    assert_eq!(run_other().unwrap().records, [1, 2]);
}

#[test]
fn rollbacks_neither_lose_nor_double_a_file() {
    let (scratch, t) = (Scratch::with_spool(), Topology::new());
    (0..500).for_each(|n| drop(scratch.drop_in(&n.to_string(), text_of(n * 100..n * 100 + 100))));
    t.state(scratch.path("state"));
    let has_failed = [(); 3].map(|()| AtomicBool::new(false));
    let numbers = t
        .source("in", scratch.spool().until_empty().parse(number))
        .parallelism(2);
    let read =
        numbers
            .key_by(|n| n)
            .stateful("fails", move |&n, state: &mut PerKey<u32, ()>, out| {
                state.set(());
                out.emit(n);
                match n % 20_000 == 50
                    && !has_failed[n as usize / 20_000].swap(true, Ordering::SeqCst)
                {
                    true => Err(Failure::retry("after a change")),
                    false => Ok(()),
                }
            });
    let read = read.collect("out");
    t.run().unwrap();
    let mut read = read.take();
    read.sort_unstable();
    assert!(read.into_iter().eq(0..50_000));
    assert_eq!(scratch.files_in("in"), [""; 0]);
}

#[test]
fn an_empty_file_leaves_a_spool_that_is_otherwise_idle() {
    let scratch = Scratch::with_spool();
    let live = scratch.start(scratch.spool().move_to(scratch.path("done")), 1);
    scratch.drop_in("empty", "");
    wait_for("the file to be moved", || {
        scratch.path("done/empty").exists()
    });
    live.stop();
}

#[test]
fn a_spool_works_without_transactions() {
    let (scratch, t) = (Scratch::with_spool(), Topology::new());
    scratch.drop_in("a", "1\n2\n");
    t.guarantee(Guarantee::AtLeastOnce);
    let read = scratch.read_with(t, scratch.spool().until_empty().parse(number), 2);
    assert_eq!(read.unwrap().records, [1, 2]);
    assert_eq!(scratch.files_in("in"), [""; 0]);
}

#[test]
fn without_transactions_the_last_file_leaves_too() {
    let (scratch, t) = (Scratch::with_spool(), Topology::new());
    t.guarantee(Guarantee::AtLeastOnce);
    t.source("in", scratch.spool()).collect("out");
    scratch.drop_in("empty", "");
    let running = t.start().unwrap();
    wait_for("the file to go", || {
        !scratch.path("in/empty").exists() && scratch.files_in("in").is_empty()
    });
    running.stop();
    running.wait().unwrap();
}

#[test]
fn a_wrong_directory_is_refused_at_the_start() {
    let scratch = Scratch::with_spool();
    let error = scratch
        .resume(spool(scratch.path("missing")), 1)
        .unwrap_err()
        .to_string();
    assert!(error.contains("cannot use the spool"), "{error}");
    let error = scratch
        .resume(scratch.spool().move_to(scratch.path("in")), 1)
        .unwrap_err();
    assert!(
        error.to_string().ends_with("that is the spool itself"),
        "{error}"
    );
}
