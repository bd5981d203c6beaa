//! `~/.pgpass`: lines of `host:port:database:user:password`, of which the first that fits counts.

use std::io::{self, ErrorKind};
use std::path::Path;

use rainband_core::Failure;
use rainband_kit::read_credentials;

pub(super) fn find(path: &Path, wanted: [&str; 4]) -> Result<Option<String>, Failure> {
    match read_credentials(path).and_then(|bytes| io::read_to_string(&bytes[..])) {
        Ok(text) => Ok(text.lines().find_map(|line| password_in(line, wanted))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Failure::stop(format_args!(
            "cannot read {}: {error}",
            path.display()
        ))),
    }
}

fn password_in(line: &str, wanted: [&str; 4]) -> Option<String> {
    let (mut fields, mut characters) = (vec![String::new()], line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(String::new()),
            '\\' => fields.last_mut()?.push(characters.next().unwrap_or('\\')),
            other => fields.last_mut()?.push(other),
        }
    }
    let fits = |(field, wanted): (&String, &str)| field == "*" || field == wanted;
    let password = fields.get(4)?;
    fields
        .iter()
        .zip(wanted)
        .all(fits)
        .then(|| password.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_fits_by_its_fields_or_their_wildcards() {
        let find = |line| password_in(line, ["::1", "5432", "shop", "me"]);
        assert_eq!(find(r"\:\:1:*:shop:me:a\:b\\").unwrap(), r"a:b\");
        assert_eq!(find("*:*:*:you:b"), None);
        assert_eq!(find("#*:*:*:*:c"), None);
        assert_eq!(find("*:*:*:*"), None);
    }
}
