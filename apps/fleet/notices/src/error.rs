use std::fmt;

/// Why something was not sent, in words that hold no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    is_permanent: bool,
}

impl Error {
    pub(crate) fn permanent(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            is_permanent: true,
        }
    }

    pub(crate) fn passing(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            is_permanent: false,
        }
    }

    /// Whether it will fail again until somebody changes a setting, here or at the other end.
    pub fn is_permanent(&self) -> bool {
        self.is_permanent
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
