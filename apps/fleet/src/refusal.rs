//! An error that is the asker's to mend. Any other is the service's, and is not shown to them.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

/// Its kind, for programs, and for pages in other languages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Invalid,
    Encoding,
    WeakPassword,
    BadLink,
    NotLoggedIn,
    WrongPassword,
    Forbidden,
    NotFound,
    NameTaken,
    EmailTaken,
    BadgeTaken,
    DeviceTaken,
    InUse,
    LastOperator,
    TooLarge,
    TooManyAttempts,
    Failed,
    Busy,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Refusal {
    pub code: Code,
    /// In English.
    pub message: String,
}

impl Code {
    pub fn because(self, cause: impl fmt::Display) -> anyhow::Error {
        anyhow::Error::new(Refusal {
            code: self,
            message: cause.to_string(),
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

/// As `ensure!`, with a [`Code`].
macro_rules! insist {
    ($condition:expr, $code:ident, $($message:tt)*) => {
        match $condition {
            true => {}
            false => return Err($crate::refusal::Code::$code.because(format!($($message)*))),
        }
    };
}
pub(crate) use insist;

const LONGEST_NAME: usize = 200;

/// Without the space around it. `what` is such as "a zone's name".
pub fn checked_name<'a>(what: &str, name: &'a str) -> anyhow::Result<&'a str> {
    let name = name.trim();
    insist!(
        (1..=LONGEST_NAME).contains(&name.chars().count()) && !name.contains(char::is_control),
        Invalid,
        "{what} must have from 1 to {LONGEST_NAME} characters, on one line"
    );
    Ok(name)
}
