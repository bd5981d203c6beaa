//! What counts as a violation.

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::refusal::insist;

/// Whose limits on driving time apply.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum DrivingRules {
    #[default]
    None,
    Japan,
    Eu,
}

const AMOUNTS: std::ops::RangeInclusive<f64> = 0.0..=1e6;
const AN_AMOUNT: &str = "it must be a number from 0 to 1000000";

fn amount(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|it| AMOUNTS.contains(it));
    number.ok_or(AN_AMOUNT)
}

/// Each threshold is an option of the commands, a field that may be set, and one that always is.
macro_rules! thresholds {
    ($($(#[doc = $doc:literal])* $(#[arg($($arg:tt)*)])? $name:ident: $kind:ty = $default:expr,)*) => {
        /// Those that are set for a company, a class or a vehicle.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Args, ToSchema)]
        #[serde(deny_unknown_fields)]
        #[command(about = None, long_about = None, next_help_heading = "Thresholds")]
        pub struct Thresholds {$(
            $(#[doc = $doc])*
            #[arg(long $(, $($arg)*)?)]
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $name: Option<$kind>,
        )*}

        /// Those that apply to a vehicle at some time.
        #[derive(Clone, Copy, Debug)]
        pub struct Limits {$(
            $(#[doc = $doc])*
            pub $name: $kind,
        )*}

        impl Thresholds {
            /// Takes over those that `other` sets.
            pub fn update(&mut self, other: &Self) {
                $(self.$name = other.$name.or(self.$name);)*
            }

                        pub fn defaults() -> Self {
                Self {$($name: Some($default),)*}
            }

            pub fn check(&self) -> anyhow::Result<()> {
                $(
                    let is_amount = serde_json::json!(self.$name).as_f64().is_none_or(|it| AMOUNTS.contains(&it));
                    insist!(is_amount, Invalid, "{}: {AN_AMOUNT}", stringify!($name));
                )*
                Ok(())
            }

            pub fn or_defaults(&self) -> Limits {
                Limits {$($name: self.$name.unwrap_or($default),)*}
            }
        }
    };
}

thresholds! {
    /// Where neither a zone nor the device gives a limit; 0 is none [default: 100]
    #[arg(value_name = "KM/H", value_parser = amount)]
    speed_limit: f64 = 100.0,
    /// The most on any road, whatever its limit; 0 is none [default: 0]
    #[arg(value_name = "KM/H", value_parser = amount)]
    speed_cap: f64 = 0.0,
    /// How long a limit must be exceeded [default: 10]
    #[arg(value_name = "SECONDS")]
    speeding_for: u32 = 10,
    /// 0 is none [default: 0.25]
    #[arg(value_name = "G", value_parser = amount)]
    harsh_acceleration: f64 = 0.25,
    /// 0 is none [default: 0.3]
    #[arg(value_name = "G", value_parser = amount)]
    harsh_braking: f64 = 0.3,
    /// How long the engine may run at a stand; 0 is for ever [default: 300]
    #[arg(value_name = "SECONDS")]
    idling_for: u32 = 300,
    /// 0 is none [default: 3000]
    #[arg(value_name = "RPM", value_parser = amount)]
    rpm_limit: f64 = 3000.0,
    /// How long that must be exceeded [default: 5]
    #[arg(value_name = "SECONDS")]
    over_rev_for: u32 = 5,
    /// Whose limits on driving time apply [default: none]
    #[arg(value_name = "RULES")]
    driving_rules: DrivingRules = DrivingRules::None,
}
