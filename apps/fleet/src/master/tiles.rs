//! Where browsers get the map from.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::refusal::insist;

const LONGEST_TEXT: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tiles {
    #[schema(example = "https://tiles.example.com/{z}/{x}/{y}.png")]
    pub url: String,
    /// Plain text.
    #[serde(default)]
    pub attribution: String,
    /// Whether the map is shifted, as those of mainland China are.
    #[serde(default)]
    pub is_gcj02: bool,
}

impl Tiles {
    pub fn check(&self) -> Result<()> {
        let has = |part: &str| self.url.contains(part);
        let is_web = ["https://", "http://"]
            .iter()
            .any(|it| self.url.starts_with(it));
        insist!(
            is_web && has("{z}") && has("{x}") && (has("{y}") || has("{-y}")),
            Invalid,
            "a tile server's URL starts with https:// or http://, and has {{z}}, {{x}} and {{y}}"
        );
        insist!(
            self.url.len().max(self.attribution.len()) <= LONGEST_TEXT,
            Invalid,
            "a tile server's URL and attribution may each have {LONGEST_TEXT} bytes"
        );
        Ok(())
    }
}
