//! Flux's substitution, which is made in the text before that is parsed.

use std::collections::HashMap;
use std::path::PathBuf;

use rainband_yaml::{Document, Mistake};

/// Where the values of a file's `${...}` come from. A name that has none stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    /// Flux's `--filter`: a Java properties file, for `${key}` and `${key[0]}`.
    pub properties: Option<PathBuf>,
    /// Flux's `--env-filter`: whether `${ENV-NAME}` is the environment's `NAME`.
    pub environment: bool,
}

pub(crate) struct Values {
    properties: HashMap<String, String>,
    environment: bool,
}

impl Filters {
    pub(crate) fn read(&self) -> Result<Values, Mistake> {
        let mut properties = HashMap::new();
        if let Some(path) = &self.properties {
            let mistake = |error: &dyn std::fmt::Display| {
                Mistake::new(format_args!("{}: {error}", path.display()))
            };
            let bytes = Document::read_bytes(path).map_err(|error| mistake(&error))?;
            // Java reads Latin-1, but a file that is valid UTF-8 was meant as that.
            let encoding =
                str::from_utf8(&bytes).map_or(encoding_rs::WINDOWS_1252, |_| encoding_rs::UTF_8);
            let mut entries =
                java_properties::PropertiesIter::new_with_encoding(&bytes[..], encoding);
            let read = entries.read_into(|key, value| drop(properties.insert(key, value)));
            read.map_err(|error| mistake(&error))?;
        }
        Ok(Values {
            properties,
            environment: self.environment,
        })
    }
}

impl Values {
    /// Returns the new text, and the names that have stayed in it.
    pub(crate) fn substitute(&self, document: &Document) -> Result<(String, Vec<String>), Mistake> {
        let (mut result, mut unknown) = (String::new(), Vec::new());
        for mut line in document.text().split_inclusive('\n') {
            let is_comment = line.trim_start().starts_with('#');
            while let Some((before, rest)) = line.split_once("${")
                && let Some((name, after)) = rest.split_once('}')
            {
                let value = self.get(name).unwrap_or_else(|| {
                    unknown.extend((!is_comment).then(|| name.into()));
                    format!("${{{name}}}")
                });
                result.extend([before, &value]);
                if result.len() > Document::MOST_BYTES {
                    return Err(document.locate(Mistake::new(format_args!(
                        "with its values filled in, it is over {} MiB",
                        Document::MOST_BYTES >> 20
                    ))));
                }
                line = after;
            }
            result.push_str(line);
        }
        Ok((result, unknown))
    }

    fn get(&self, name: &str) -> Option<String> {
        if let Some(variable) = name.strip_prefix("ENV-").filter(|_| self.environment) {
            return std::env::var(variable).ok();
        }
        let Some((list, index)) = name
            .strip_suffix(']')
            .and_then(|name| name.rsplit_once('['))
        else {
            return self.properties.get(name).cloned();
        };
        let items = self
            .properties
            .get(list)?
            .trim()
            .strip_prefix('[')?
            .strip_suffix(']')?;
        let item = items.split(',').nth(index.parse().ok()?)?;
        Some(item.trim().trim_matches(['"', '\'']).into())
    }
}
