//! All of a company's records and fixes, as its export has them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use super::site::Site;

/// These depend on when fixes have arrived, or count transactions.
const LEFT_OUT: [&str; 4] = ["is_late", "heard_time", "status", "transaction_id"];

/// By the file's name. Each row has its fields' names.
#[derive(PartialEq)]
pub struct Records(BTreeMap<String, Vec<String>>);

fn rows(csv: &str) -> Vec<String> {
    let csv = csv.replace(['\u{feff}', '"'], "");
    let mut lines = csv.lines();
    let headings = Vec::from_iter(lines.next().unwrap().split(','));
    let row = |line: &str| {
        // Only histograms have commas, and they come last.
        let fields = headings.iter().zip(line.splitn(headings.len(), ','));
        let fields = fields.filter(|(name, _)| !LEFT_OUT.contains(name));
        String::from_iter(fields.map(|(name, value)| format!("{name}={value} ")))
    };
    let mut rows = Vec::from_iter(lines.map(row).filter(|it| !it.contains("is_withdrawn=1")));
    rows.sort();
    rows
}

impl Records {
    /// Those in the folders whose names start with one of these.
    pub fn of(site: &Site, company: &str, folders: &[&str]) -> Self {
        site.run(&format!("company export {company} export.zip"));
        let path = site.path().join("export.zip");
        let mut zip = zip::ZipArchive::new(File::open(&path).unwrap()).unwrap();
        std::fs::remove_file(path).unwrap();
        let files = (0..zip.len()).filter_map(|at| {
            let file = zip.by_index(at).unwrap();
            let name = file.enclosed_name()?.display().to_string();
            let is_wanted = folders.iter().any(|it| name.starts_with(it));
            is_wanted.then(|| (name, rows(&std::io::read_to_string(file).unwrap())))
        });
        Self(files.collect())
    }

    /// How many rows have this, in the files whose names start so.
    pub fn count(&self, file: &str, text: &str) -> usize {
        let files = self.0.iter().filter(|(name, _)| name.starts_with(file));
        let rows = files.flat_map(|(_, rows)| rows);
        rows.filter(|row| row.contains(text)).count()
    }

    #[track_caller]
    pub fn assert_equals(&self, expected: &Self) {
        assert!(self.0.keys().eq(expected.0.keys()), "the files differ");
        for ((name, found), expected) in self.0.iter().zip(expected.0.values()) {
            let [ours, theirs] = [found, expected].map(BTreeSet::from_iter);
            assert!(
                found == expected,
                "{name} has {} rows for {}. It has {:#?}\nand lacks {:#?}",
                found.len(),
                expected.len(),
                Vec::from_iter(ours.difference(&theirs).take(5)),
                Vec::from_iter(theirs.difference(&ours).take(5)),
            );
        }
    }
}
