//! Damages a journal, both under its checksums and behind them.

use std::fs;
use std::path::Path;

use rainband_fuzz::{Rng, garble, mutate, rounds};
use rainband_kit::journal::{Cursor, Journal};
use rainband_rig::wait_for;

use crate::durability::{copy, segments};
use crate::{Scratch, Service, local, post};

/// What the fixture holds, and what is posted after it.
const STORED: [u32; 3] = [101, 102, 103];
const LAST: u32 = 777_777;

#[test]
fn fuzz_journals() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/journal-v1");
    rounds(6, |random| {
        let scratch = Scratch::new();
        let directory = scratch.path("journal");
        copy(&fixture, &directory);
        let part = directory.join(random.choice(["requests", "keys"]).unwrap());
        let kind = random.u8(..3);
        match kind {
            0 => rewrite(&segments(&part)[0], |bytes| mutate(bytes, random)),
            1 => rewrite(&directory.join("committed"), |text| garble(text, random)),
            _ => append_mutant(&part, random),
        }
        let records = read(&scratch);
        // The fixture has no receipt, so damage in its last write looks like a torn one.
        assert!(kind > 0 || records.iter().all(|records| STORED.starts_with(records)));
        records.is_some()
    });
}

fn rewrite(path: &Path, change: impl FnOnce(Vec<u8>) -> Vec<u8>) {
    fs::write(path, change(fs::read(path).unwrap())).unwrap();
}

fn append_mutant(directory: &Path, random: &mut Rng) {
    let mut journal = Journal::open(directory, 1 << 20).unwrap();
    let entry = Cursor::new(directory, journal.start()).read().unwrap();
    journal.append(&mutate(entry, random)).unwrap();
}

/// `None` if the journal is refused.
fn read(scratch: &Scratch) -> Option<Vec<u32>> {
    let listener = local().journal(scratch.path("journal")).json::<u32>();
    let outcome = Service::start(scratch.topology(), listener).and_then(|service| {
        let url = format!("http://{}", service.address);
        let client = service.client.clone();
        // A run that is refused may never answer.
        std::thread::spawn(move || _ = post(&client, &url, &[], LAST.to_string()));
        let mut records = Vec::new();
        wait_for("the run ends, or has read all", || {
            records.extend(service.collected.take());
            records.pop_if(|last| *last == LAST).is_some() || service.running.is_finished()
        });
        service.running.stop();
        service.running.wait().map(|_| records)
    });
    let check =
        |error: &rainband_core::Error| assert!(!error.to_string().contains("panicked"), "{error}");
    outcome.inspect_err(check).ok()
}
