//! What fleet sends to the outside: mail, and signed webhooks. All calls block, within time-outs.

mod error;
mod mail;
mod reach;
mod signing_key;
mod smtp_server;
mod webhook;

pub use error::Error;
pub use mail::{MailOptions, Mailer, check_address, one_line};
pub use signing_key::SigningKey;
pub use webhook::{WebhookOptions, WebhookSender};
