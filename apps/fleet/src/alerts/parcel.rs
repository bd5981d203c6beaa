//! What is sent, and what sends it.

use anyhow::{Context, Result};
use fleet_notices::{Mailer, WebhookSender};

use super::{batch, letter};
use crate::office::{Channel, Episode, Subscriber};

pub enum Message {
    Request { id: String, body: Vec<u8> },
    Mail { subject: String, text: String },
}

impl Message {
    /// For the test button.
    pub fn trial(to: &Subscriber, company_name: &str) -> Result<Self> {
        match to.channel {
            Channel::Webhook => batch::trial(to),
            Channel::Mail => Ok(letter::trial(company_name, to.subscription.language)),
        }
    }
}

/// What a subscriber is to get next.
pub(super) struct Parcel {
    /// `None` if none of these changes is for it.
    pub message: Option<Message>,
    /// The serial up to which that settles all changes.
    pub through: i64,
    /// What must not be mailed again.
    pub mailed: Vec<Episode>,
}

#[derive(Clone)]
pub struct Couriers {
    pub webhooks: WebhookSender,
    pub mailer: Option<Mailer>,
}

impl Couriers {
    /// Its errors may be shown to the subscriber's company.
    pub fn send(&self, to: &Subscriber, message: &Message) -> Result<()> {
        let address = &to.subscription.address;
        Ok(match message {
            Message::Request { id, body } => self.webhooks.send(address, &to.key()?, id, body),
            Message::Mail { subject, text } => {
                let mailer = self
                    .mailer
                    .as_ref()
                    .context("the operator has not set up mail, with --smtp")?;
                mailer.send(address, subject, text)
            }
        }?)
    }
}
