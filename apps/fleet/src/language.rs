//! The languages of pages, mail and spreadsheets.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    Ja,
    Zh,
}

impl Language {
    /// Of English, Japanese and Chinese, in that order.
    pub fn pick<T>(self, [en, ja, zh]: [T; 3]) -> T {
        match self {
            Self::En => en,
            Self::Ja => ja,
            Self::Zh => zh,
        }
    }
}
