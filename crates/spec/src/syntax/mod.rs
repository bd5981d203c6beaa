//! The forms that values take in a topology file, each with its JSON Schema.

mod forms;
mod secret;
mod setting;
mod variables;

pub(crate) use forms::{Many, Mapping, Short, ShortForm, choice, one_of, present};
pub use secret::Secrets;
pub(crate) use secret::{Login, SecretText, TlsFiles};
pub(crate) use setting::{FromText, Setting, Span, Switch, Word, configured};

pub(crate) type Checked<T> = Result<T, rainband_yaml::Mistake>;
