use serde::{Deserialize, Deserializer, Serialize};

/// A string that lives as long as the program. Like Java's, it is copied as a reference.
#[derive(Clone, Copy, Serialize)]
pub struct Pooled(&'static str);

impl From<&str> for Pooled {
    fn from(text: &str) -> Self {
        Self(String::from(text).leak())
    }
}

impl AsRef<str> for Pooled {
    #[inline]
    fn as_ref(&self) -> &str {
        self.0
    }
}

/// Only a restart would read one.
impl<'de> Deserialize<'de> for Pooled {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(text.leak()))
    }
}
