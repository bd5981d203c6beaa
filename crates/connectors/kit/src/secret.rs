use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rainband_core::Failure;

/// A bundle of all public authorities has a quarter of a MiB.
const MOST_BYTES: u64 = 4 << 20;

/// Reads a file of secrets, keys or certificates. One of over 4 MiB is an error, as it is the wrong
/// file, and may have no end.
pub fn read_credentials(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MOST_BYTES + 1)
        .read_to_end(&mut bytes)?;
    match bytes.len() as u64 > MOST_BYTES {
        true => Err(io::Error::other(format!(
            "it is over {} MiB",
            MOST_BYTES >> 20
        ))),
        false => Ok(bytes),
    }
}

/// A password or a token. It is read each time that it is needed, so it can be changed under a
/// running topology, and it is never shown.
#[derive(Clone)]
pub struct Secret(Origin);

#[derive(Clone)]
enum Origin {
    Variable(String),
    File(PathBuf),
    Given(String),
}

impl Secret {
    /// The value of an environment variable.
    pub fn env(variable: impl Into<String>) -> Self {
        Self(Origin::Variable(variable.into()))
    }

    /// The text of a file, without its last line end.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Origin::File(path.into()))
    }

    /// A value that the program has got elsewhere.
    pub fn new(value: impl Into<String>) -> Self {
        Self(Origin::Given(value.into()))
    }

    /// Reads it. An empty one is an error, as it is what a mistake in a script gives.
    pub fn reveal(&self) -> Result<String, Failure> {
        let value = match &self.0 {
            // The error of a value that is not text would show that value.
            Origin::Variable(name) => std::env::var_os(name)
                .ok_or("it is not set")
                .and_then(|value| value.into_string().map_err(|_| "it is not UTF-8"))
                .map_err(String::from),
            Origin::File(path) => read_credentials(path)
                .and_then(|bytes| io::read_to_string(&bytes[..]))
                .map(|text| {
                    let text = text.trim_start_matches('\u{feff}');
                    text.trim_end_matches(['\r', '\n']).into()
                })
                .map_err(|error| error.to_string()),
            Origin::Given(value) => Ok(value.clone()),
        };
        let refuse = |cause: &str| Failure::stop(format_args!("cannot read {self:?}: {cause}"));
        match value.map_err(|cause| refuse(&cause))? {
            value if value.is_empty() => Err(refuse("it is empty")),
            value => Ok(value),
        }
    }
}

impl From<&str> for Secret {
    fn from(value: &str) -> Self {
        Self::new(value)
    }
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        Self::new(value)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Origin::Variable(name) => write!(f, "the secret in ${name}"),
            Origin::File(path) => write!(f, "the secret in {}", path.display()),
            Origin::Given(_) => f.write_str("a secret"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_anew_and_without_what_an_editor_adds() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let secret = Secret::file(file.path());
        for (text, value) in [("one\n", "one"), ("\u{feff} two \r\n", " two ")] {
            std::fs::write(file.path(), text).unwrap();
            assert_eq!(secret.reveal().unwrap(), value);
        }
    }

    #[test]
    fn a_file_that_is_too_large_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(MOST_BYTES).unwrap();
        assert!(Secret::file(file.path()).reveal().is_ok());
        file.as_file().set_len(1 << 30).unwrap();
        let refusal = Secret::file(file.path()).reveal().unwrap_err().to_string();
        assert!(refusal.ends_with("it is over 4 MiB"), "{refusal}");
    }

    #[test]
    fn messages_name_the_place_and_not_the_value() {
        assert_eq!(format!("{:?}", Secret::new("hunter2")), "a secret");
        assert_eq!(
            Secret::env("RAINBAND_UNSET").reveal().unwrap_err(),
            Failure::stop("cannot read the secret in $RAINBAND_UNSET: it is not set")
        );
        assert_eq!(
            Secret::new("").reveal().unwrap_err(),
            Failure::stop("cannot read a secret: it is empty")
        );
    }
}
