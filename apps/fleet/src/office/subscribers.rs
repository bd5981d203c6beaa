//! A company's webhooks, and the recipients of its warnings by mail.

use anyhow::{Context, Result};
use fleet_notices::SigningKey;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Office;
use crate::database::{params, word};
use crate::language::Language;
use crate::master::Id;
use crate::refusal::{Code, insist};
use crate::time::{MINUTE, Millis, Moment, WEEK, now};
use crate::words::violation_kind;

const MOST_TRIALS: u32 = 20;
const TRIAL_WINDOW: Millis = 10 * MINUTE;
const MISS_SHOWN_FOR: Millis = WEEK;
const MISSED: &str = "some changes could not be delivered within 7 days, and were left out";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Webhook,
    Mail,
}

impl Channel {
    /// For one company.
    pub fn most_subscribers(self) -> usize {
        match self {
            Self::Webhook => 10,
            Self::Mail => 50,
        }
    }
}

/// What an admin sets.
#[derive(Deserialize)]
pub struct Subscription {
    /// A URL or a mail address.
    pub address: String,
    /// Empty for all.
    #[serde(rename = "kinds_json")]
    pub kinds: Vec<String>,
    pub language: Language,
}

#[derive(Deserialize)]
pub struct Subscriber {
    pub id: Id,
    pub company: Id,
    pub channel: Channel,
    #[serde(flatten)]
    pub subscription: Subscription,
    pub cursor: i64,
    pub batch_end: i64,
    pub delivered_time: Option<Moment>,
    /// In a row.
    pub failures: u32,
    secret: Option<String>,
    failure_time: Option<Moment>,
    failure_cause: Option<String>,
    missed_time: Option<Moment>,
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryFailure {
    pub time: Moment,
    /// In English.
    pub cause: String,
}

impl Subscriber {
    pub fn key(&self) -> Result<SigningKey, fleet_notices::Error> {
        self.secret.as_deref().unwrap_or_default().parse()
    }

    /// What is wrong now, and whether anything has lately been lost.
    pub fn failure(&self) -> Option<DeliveryFailure> {
        let missed = (self.missed_time).filter(|time| now() < time.millis() + MISS_SHOWN_FOR);
        let causes = self.failure_cause.as_deref().into_iter();
        Some(DeliveryFailure {
            time: self.failure_time.or(missed)?,
            cause: Vec::from_iter(causes.chain(missed.map(|_| MISSED))).join("; "),
        })
    }
}

impl Subscription {
    fn checked_kinds(&self) -> Result<String> {
        let mut kinds = Vec::new();
        for kind in &self.kinds {
            let is_known = violation_kind(kind, Language::En) != kind;
            insist!(
                is_known,
                Invalid,
                "there is no kind of violation `{kind:.50}`"
            );
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        Ok(json!(kinds).to_string())
    }
}

fn found(subscriber: Option<Subscriber>) -> Result<Subscriber> {
    subscriber.ok_or_else(|| Code::NotFound.because("there is no such webhook or recipient"))
}

impl Office {
    pub fn subscribers(&self, company: Id, channel: Channel) -> Result<Vec<Subscriber>> {
        let query = "SELECT * FROM subscribers WHERE company = ? AND channel = ? ORDER BY id";
        self.0.select(query, params![company, word(channel)])
    }

    pub fn subscriber(&self, id: Id) -> Result<Subscriber> {
        found(self.find_subscriber(id)?)
    }

    pub fn find_subscriber(&self, id: Id) -> Result<Option<Subscriber>> {
        self.0
            .select_one("SELECT * FROM subscribers WHERE id = ?", [id])
    }

    /// It is told of the changes after the serial `cursor`.
    pub fn add_subscriber(
        &self,
        company: Id,
        channel: Channel,
        new: &Subscription,
        cursor: i64,
    ) -> Result<Subscriber> {
        let key = (channel == Channel::Webhook)
            .then(SigningKey::generate)
            .transpose()?;
        let (secret, kinds, most) = (
            key.map(|it| it.reveal()),
            new.checked_kinds()?,
            channel.most_subscribers(),
        );
        self.atomically(|| {
            let has_room = self.subscribers(company, channel)?.len() < most;
            insist!(has_room, Invalid, "a company can have at most {most} of these");
            let id = self.0.value(
                "INSERT INTO subscribers (company, channel, address, kinds_json, language, secret, cursor) \
                 VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
                params![company, word(channel), new.address, kinds, word(new.language), secret, cursor],
            )?;
            self.unrivalled(id.context("the new subscriber is gone")?)
        })
    }

    /// What is waiting goes to the new address. Failures are forgotten, so it is tried at once.
    pub fn change_subscriber(&self, id: Id, new: &Subscription) -> Result<Subscriber> {
        self.atomically(|| {
            self.0.execute(
                "UPDATE subscribers SET address = ?, kinds_json = ?, language = ?, \
                 due_time = CASE WHEN failures > 0 THEN 0 ELSE due_time END, failures = 0, \
                 failure_time = NULL, failure_cause = NULL, missed_time = NULL WHERE id = ?",
                params![new.address, new.checked_kinds()?, word(new.language), id],
            )?;
            self.unrivalled(id)
        })
    }

    /// Refuses a second recipient with one address, who would get everything twice.
    fn unrivalled(&self, id: Id) -> Result<Subscriber> {
        let subscriber = self.subscriber(id)?;
        let address = &subscriber.subscription.address;
        let is_rival =
            |it: &Subscriber| it.id != id && it.subscription.address.eq_ignore_ascii_case(address);
        let is_taken = self
            .subscribers(subscriber.company, Channel::Mail)?
            .iter()
            .any(is_rival);
        insist!(!is_taken, EmailTaken, "{address} is a recipient already");
        Ok(subscriber)
    }

    pub fn remove_subscriber(&self, id: Id) -> Result<Subscriber> {
        found(
            self.0
                .select_one("DELETE FROM subscribers WHERE id = ? RETURNING *", [id])?,
        )
    }

    /// Refuses one test message too many. They count for the company, as subscribers can be made anew.
    pub fn note_trial(&self, company: Id) -> Result<()> {
        self.atomically(|| {
            self.0
                .execute("DELETE FROM trials WHERE time < ?", [now() - TRIAL_WINDOW])?;
            let count = "SELECT count(*) FROM trials WHERE company = ?";
            let count: u32 = self.0.value(count, [company])?.unwrap_or(0);
            let minutes = TRIAL_WINDOW / MINUTE;
            insist!(
                count < MOST_TRIALS,
                TooManyAttempts,
                "a company can send {MOST_TRIALS} tests in {minutes} minutes"
            );
            self.0
                .execute("INSERT INTO trials VALUES (?, ?)", params![company, now()])?;
            Ok(())
        })
    }
}
