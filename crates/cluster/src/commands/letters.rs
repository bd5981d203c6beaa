//! A topology's dead letters, from the objects that its workers have stored.

use std::collections::HashSet;
use std::io::{self, Read};

use serde::Deserialize;

use super::Cluster;
use crate::Error;
use crate::records::check_name;
use crate::store::letters_folder;

const MOST_BYTES: usize = 64 << 20;

impl Cluster {
    /// A topology's dead letters, as lines of JSON with the oldest first.
    pub fn dead_letters(&self, topology: &str) -> Result<String, Error> {
        check_name("topology", topology)?;
        let (store, folder, mut all) = (&self.0.store, letters_folder(topology), String::new());
        let failed = Error::at::<io::Error>(store.url());
        for (name, _) in store.list(&folder).map_err(&failed)? {
            store
                .get(&format!("{folder}/{name}"), None)
                .and_then(|mut it| it.read_to_string(&mut all))
                .map_err(&failed)?;
            if all.len() > MOST_BYTES {
                return Err(Error::Conflict(format!(
                    "its dead letters are over {} MiB; read them in {}/{folder}",
                    MOST_BYTES >> 20,
                    store.url()
                )));
            }
        }
        Ok(each_once_in_order(&all))
    }
}

/// A commit that was tried again may have stored a letter with others the second time.
fn each_once_in_order(lines: &str) -> String {
    #[derive(Default, Deserialize)]
    struct Stamp {
        time: String,
        id: Option<String>,
    }
    let stamped = |line| (serde_json::from_str(line).unwrap_or_default(), line);
    let mut letters: Vec<(Stamp, &str)> = lines.split_inclusive('\n').map(stamped).collect();
    let mut seen = HashSet::new();
    letters.retain(|(stamp, _)| stamp.id.clone().is_none_or(|id| seen.insert(id)));
    letters.sort_by(|a, b| a.0.time.cmp(&b.0.time));
    letters.into_iter().map(|(_, line)| line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_letter_with_an_id_can_be_a_repeat() {
        let late = "{\"time\": \"2\", \"id\": \"a\"}\n";
        let early = "{\"time\": \"1\"}\n";
        assert_eq!(
            each_once_in_order(&[late, early, late, early].concat()),
            [early, early, late].concat()
        );
    }
}
