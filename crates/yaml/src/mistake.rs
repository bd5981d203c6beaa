use std::fmt::{self, Display};
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize};
use serde_saphyr::{Location, Spanned};

/// The most of a line that a message shows.
const LONGEST_EXCERPT: usize = 200;

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// The line.
    pub line: usize,
    /// The column, in characters.
    pub column: usize,
}

impl Place {
    /// A mistake that is here. [`Document::locate`](crate::Document::locate) adds its file.
    pub fn mistake(self, message: impl Display) -> Mistake {
        Mistake {
            place: Some(self).filter(|place| place.line > 0),
            ..Mistake::new(message)
        }
    }
}

impl From<Location> for Place {
    fn from(location: Location) -> Self {
        Self {
            line: location.line() as usize,
            column: location.column() as usize,
        }
    }
}

/// A value, and where it was written. It dereferences to the value.
#[derive(Clone, Debug, Default)]
pub struct Placed<T> {
    /// The value.
    pub value: T,
    /// Its start.
    pub place: Place,
}

impl<T> Deref for Placed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Placed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned {
            value, referenced, ..
        } = Spanned::deserialize(deserializer)?;
        Ok(Self {
            value,
            place: referenced.into(),
        })
    }
}

#[cfg(feature = "schema")]
impl<T: schemars::JsonSchema> schemars::JsonSchema for Placed<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<T>()
    }
}

/// What is wrong with a file. It prints as `FILE:LINE:COLUMN: MESSAGE`, above the line itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mistake {
    /// What is wrong.
    pub message: String,
    /// As it was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Where it is in the file.
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(skip)]
    pub(crate) line: Option<String>,
}

impl Mistake {
    /// One that has no place.
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            file: None,
            place: None,
            line: None,
        }
    }
}

impl Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.place) {
            (Some(file), Some(Place { line, column })) => write!(f, "{file}:{line}:{column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)?;
        let Some((Place { line, column }, text)) = self.place.zip(self.line.as_ref()) else {
            return Ok(());
        };
        let skipped = column.saturating_sub(LONGEST_EXCERPT / 2);
        let shown = text.chars().skip(skipped).take(LONGEST_EXCERPT);
        let shown = String::from_iter(shown.map(|c| if c.is_control() { ' ' } else { c }));
        let (margin, column) = (line.to_string().len(), column - skipped);
        write!(
            f,
            "\n  {line} | {shown}\n  {:margin$} | {:>column$}",
            "", "^"
        )
    }
}

impl std::error::Error for Mistake {}

/// Says that there is no `what` of this name, with the one that is likely meant, or else all of them.
pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> String {
    let known = Vec::from_iter(known.into_iter().map(|name| name.as_ref().to_owned()));
    let distance = |other: &&String| strsim::osa_distance(&plain(name), &plain(other));
    let is_near = |other: &&String| {
        let is_typo = distance(other) <= name.chars().count().div_ceil(3);
        is_typo && distance(other) < other.chars().count()
            || other.len() > 2 && name.starts_with(*other)
    };
    match known.iter().filter(is_near).min_by_key(distance) {
        Some(likely) => format!("there is no {what} `{name}`; did you mean `{likely}`?"),
        None if known.is_empty() => format!("there is no {what} `{name}`, nor any other"),
        None => format!(
            "there is no {what} `{name}`, but only `{}`",
            known.join("`, `")
        ),
    }
}

/// Whether two names are so close that one is surely a slip for the other. Those that differ in a
/// digit or in their first letter are not, nor are short ones.
pub fn is_slip(name: &str, other: &str) -> bool {
    let (a, b) = (plain(name), plain(other));
    let marks = |name: &str| (name.chars().next(), digits(name));
    let is_long = a.chars().count().max(b.chars().count()) > 4;
    name != other && marks(&a) == marks(&b) && strsim::osa_distance(&a, &b) <= usize::from(is_long)
}

/// Whether one name may well be a slip for the other: it has one letter wrong, or in a long name two
/// left out.
pub fn resembles(name: &str, other: &str) -> bool {
    let (a, b) = (plain(name), plain(other));
    let lengths = (a.chars().count(), b.chars().count());
    let edits = match lengths.0.max(lengths.1) {
        0..4 => 0,
        6.. if lengths.0.abs_diff(lengths.1) == 2 => 2,
        _ => 1,
    };
    name != other && digits(&a) == digits(&b) && strsim::osa_distance(&a, &b) <= edits
}

fn digits(name: &str) -> String {
    name.matches(char::is_numeric).collect()
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', ' '], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_resemble_each_other_more_readily() {
        let alike = [("amnt", "amount"), ("mount", "amount"), ("usr", "user")];
        let unlike = [("min_temp", "max_temp"), ("line1", "line2"), ("x", "y")];
        assert!(alike.iter().all(|(name, other)| resembles(name, other)));
        assert!(!unlike.iter().any(|(name, other)| resembles(name, other)));
    }

    #[test]
    fn names_that_may_both_be_meant_are_no_slips() {
        for (name, other) in [
            ("amont", "amount"),
            ("user_id", "userId"),
            ("pirce", "price"),
            ("ID", "id"),
        ] {
            assert!(is_slip(name, other), "{name}");
        }
        for (name, other) in [
            ("line1", "line2"),
            ("mount", "count"),
            ("lat", "lag"),
            ("a", "a"),
        ] {
            assert!(!is_slip(name, other), "{name}");
        }
    }

    #[test]
    fn a_near_name_is_suggested_and_a_far_one_gets_the_list() {
        let said = |name| unknown("key", name, ["look_up", "filter", "by"]);
        for (name, likely) in [
            ("lookup", "look_up"),
            ("fitler", "filter"),
            ("FILTERS", "filter"),
        ] {
            assert!(said(name).ends_with(&format!("did you mean `{likely}`?")));
        }
        assert_eq!(
            said("to"),
            "there is no key `to`, but only `look_up`, `filter`, `by`"
        );
    }
}
