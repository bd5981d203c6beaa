use super::*;

const ENTRIES: [&str; 5] = ["first", "", "third entry", "fourth", "fifth"];

fn filled(segment_bytes: u64) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let mut journal = Journal::open(directory.path(), segment_bytes).unwrap();
    for entry in ENTRIES {
        journal.append(entry.as_bytes()).unwrap();
    }
    directory
}

fn entries(directory: &Path) -> io::Result<Vec<String>> {
    let journal = Journal::open(directory, 40)?;
    let (mut cursor, mut all) = (Cursor::new(directory, journal.start()), Vec::new());
    while cursor.offset() < journal.end() {
        all.push(String::from_utf8(cursor.read()?).unwrap());
    }
    Ok(all)
}

#[test]
fn entries_are_read_across_segments_until_these_are_trimmed() {
    let directory = filled(40);
    let directory = directory.path();
    assert_eq!(bases(directory).unwrap(), [0, 45, 102]);
    assert_eq!(entries(directory).unwrap(), ENTRIES);
    for (offset, first) in [(44, 0), (101, 2), (u64::MAX, 4)] {
        Journal::open(directory, 40).unwrap().trim(offset).unwrap();
        assert_eq!(entries(directory).unwrap(), ENTRIES[first..]);
    }
}

#[test]
fn a_last_entry_that_is_torn_anywhere_is_cut_off() {
    let directory = tempfile::tempdir().unwrap();
    let (path, synced) = (
        path_of(directory.path(), 0),
        directory.path().join("synced"),
    );
    let (mut journal, mut receipt) = (Journal::open(directory.path(), 1000).unwrap(), Vec::new());
    for entry in ENTRIES {
        receipt = fs::read(&synced).unwrap_or_default();
        journal.append(entry.as_bytes()).unwrap();
    }
    drop(journal);
    let whole = fs::read(&path).unwrap();
    for lost in 1..=25 {
        let kept = &whole[..whole.len() - lost];
        for torn in [kept.to_vec(), [kept, &[0; 64]].concat()] {
            fs::write(&path, torn).unwrap();
            fs::write(&synced, &receipt).unwrap();
            let mut journal = Journal::open(directory.path(), 1000).unwrap();
            journal.append(b"new").unwrap();
            drop(journal);
            assert_eq!(entries(directory.path()).unwrap()[3..], ["fourth", "new"]);
        }
    }
}

#[test]
fn a_finished_write_that_is_cut_short_is_an_error_while_its_receipt_is_sound() {
    let directory = filled(1000);
    let (path, synced) = (
        path_of(directory.path(), 0),
        directory.path().join("synced"),
    );
    let whole = fs::read(&path).unwrap();
    for lost in [1, 25] {
        fs::write(&path, &whole[..whole.len() - lost]).unwrap();
        let error = entries(directory.path()).unwrap_err().to_string();
        assert!(error.ends_with(synced.to_str().unwrap()), "{error}");
    }
    let mut receipt = fs::read(&synced).unwrap();
    receipt[1] ^= 1;
    fs::write(&synced, receipt).unwrap();
    assert_eq!(entries(directory.path()).unwrap(), ENTRIES[..4]);
}

#[test]
fn a_changed_byte_is_an_error_that_names_the_file() {
    for segment_bytes in [1000, 40] {
        let directory = filled(segment_bytes);
        let path = path_of(directory.path(), 0);
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            fs::write(&path, &changed).unwrap();
            let error = entries(directory.path()).expect_err(&format!("byte {at}"));
            assert!(
                error.to_string().contains(path.to_str().unwrap()),
                "{error}"
            );
            assert_eq!(fs::read(&path).unwrap(), changed);
        }
    }
}

#[test]
fn a_missing_segment_is_an_error() {
    let directory = filled(40);
    fs::remove_file(path_of(directory.path(), 45)).unwrap();
    let error = entries(directory.path()).unwrap_err().to_string();
    assert!(error.ends_with("0.log ends at offset 45, and the next segment starts at 102"));
}

#[test]
fn a_later_version_is_refused_by_name() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(
        path_of(directory.path(), 0),
        "rainband journal 2 of any kind\n",
    )
    .unwrap();
    let error = entries(directory.path()).unwrap_err().to_string();
    assert!(error.ends_with("0.log has version 2, and this build reads 1"));
}

#[test]
fn it_has_one_writer() {
    let directory = filled(40);
    let _first = Journal::open(directory.path(), 40).unwrap();
    let error = entries(directory.path()).unwrap_err().to_string();
    assert!(error.ends_with("another run is using this journal"));
}

#[test]
fn a_peek_needs_no_lock_and_ends_before_an_entry_that_is_being_written() {
    let directory = filled(40);
    let directory = directory.path();
    let _writer = Journal::open(directory, 40).unwrap();
    let peeked = || {
        let mut all = Vec::new();
        let keep = |entry: &[u8]| all.push(String::from_utf8(entry.into()).unwrap());
        peek(directory, SystemTime::UNIX_EPOCH, keep).map(|()| all)
    };
    let shorten = |base| {
        let whole = fs::read(path_of(directory, base)).unwrap();
        fs::write(path_of(directory, base), &whole[..whole.len() - 1]).unwrap();
    };
    assert_eq!(peeked().unwrap(), ENTRIES);
    shorten(102);
    assert_eq!(peeked().unwrap(), ENTRIES[..4]);
    shorten(0);
    assert_eq!(peeked().unwrap_err().kind(), io::ErrorKind::InvalidData);
}
