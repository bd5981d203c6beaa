//! A spreadsheet as an answer.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use fleet_sheets::Format;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::language::Language;

/// File systems allow 255.
const MOST_NAME_BYTES: usize = 200;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum FileFormat {
    #[default]
    Xlsx,
    Csv,
}

/// How the file is wanted.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Wish {
    /// By default XLSX.
    #[param(inline)]
    format: FileFormat,
    /// Of the headings. By default English.
    #[param(inline)]
    pub language: Language,
}

impl Wish {
    pub fn format(self) -> Format {
        match self.format {
            FileFormat::Xlsx => Format::Xlsx,
            FileFormat::Csv => Format::Csv,
        }
    }
}

/// A file's bytes, in the OpenAPI document.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct FileBytes(pub Vec<u8>);

pub struct Download {
    /// Any text, without the extension.
    pub name: String,
    pub format: Format,
    pub bytes: FileBytes,
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let name = &self.name[..self.name.floor_char_boundary(MOST_NAME_BYTES)];
        let is_plain = |c: char| c.is_alphanumeric() || c == '-';
        let name = format!(
            "{}.{}",
            name.replace(|c| !is_plain(c), "_"),
            self.format.extension()
        );
        // RFC 6266: browsers take the second name, and old clients the first.
        let disposition = format!(
            "attachment; filename=\"{}\"; filename*=UTF-8''{}",
            name.replace(|c: char| !c.is_ascii(), "_"),
            utf8_percent_encode(&name, ESCAPED)
        );
        let headers = [
            (CONTENT_TYPE, self.format.media_type()),
            (CONTENT_DISPOSITION, &disposition),
        ];
        (headers, self.bytes.0).into_response()
    }
}
