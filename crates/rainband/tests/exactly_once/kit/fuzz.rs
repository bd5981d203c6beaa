//! Damages a stored state, both under its checksums and behind them.

use std::fs;
use std::path::{Path, PathBuf};

use rainband::Topology;
use rainband::operate::{StateEntry, inspect_state};
use rainband::testing::TestRun;
use rainband_fuzz::{Rng, garble, mutate, rounds};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::copy_of;

/// Damage is refused or changes nothing. With the checksums mended, it may be another valid
/// state, and all that is asked is an end without a crash. `build` has an input that ends.
pub fn fuzz_state(fixture: &Path, build: impl Fn(&Path) -> Topology + Sync) {
    let export = |directory: &Path| -> Option<Vec<StateEntry>> {
        let t = build(directory);
        let entries = t.export_state(|_| true).ok()?;
        entries.collect::<Result<_, _>>().ok()
    };
    let intact = export(copy_of(fixture).path()).unwrap();
    let files = fs::read_dir(fixture).unwrap();
    let mut files = Vec::from_iter(files.map(|file| PathBuf::from(file.unwrap().file_name())));
    files.sort();
    rounds(10, |random| {
        let directory = copy_of(fixture);
        let directory = directory.path();
        let file = directory.join(random.choice(&files).unwrap());
        let whole = fs::read(&file).unwrap();
        if random.u8(..4) == 0 {
            fs::write(file, changed(&whole, random)).unwrap();
            let entries = export(directory);
            assert!(entries.as_ref().is_none_or(|entries| *entries == intact));
            return entries.is_some();
        }
        fs::write(file, behind_checksums(&whole, random)).unwrap();
        _ = (inspect_state(directory), export(directory));
        TestRun::start(build(directory)).is_ok_and(|mut run| run.finish().is_ok())
    });
}

fn changed(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut mutants = std::iter::repeat_with(|| mutate(bytes.into(), random));
    let mutant = mutants.find(|mutant| mutant != bytes || bytes.is_empty());
    mutant.unwrap()
}

fn behind_checksums(file: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut parts = file.splitn(3, |&byte| byte == b'\n');
    let [line, head, body] = [(); 3].map(|()| parts.next().unwrap());
    let mut body = body.to_vec();
    let mut json: Value = serde_json::from_slice(head).unwrap();
    let head = match json.get_mut("sections").and_then(Value::as_array_mut) {
        Some(sections) if random.u8(..3) > 0 => {
            let len = |section: &Value| section["len"].as_u64().unwrap() as usize;
            let at = random.usize(..sections.len());
            let start: usize = sections[..at].iter().map(len).sum();
            let span = start..start + len(&sections[at]);
            let bytes = changed(&body[span.clone()], random);
            sections[at]["len"] = bytes.len().into();
            sections[at]["checksum"] = xxh3_64(&bytes).into();
            body.splice(span, bytes);
            json.to_string().into_bytes()
        }
        _ => garble(head, random),
    };
    let kind = str::from_utf8(line).unwrap().split(' ').nth(1).unwrap();
    let line = format!("rainband {kind} 1 {} {:016x}\n", head.len(), xxh3_64(&head));
    [line.into_bytes(), head, body].concat()
}
