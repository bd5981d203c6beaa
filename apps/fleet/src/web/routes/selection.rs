//! Parameters that many routes share.

use anyhow::Result;
use jiff::civil;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::master::{Driver, Vehicle, When};
use crate::records::Filter;
use crate::refusal::insist;
use crate::time::{Millis, now};
use crate::web::tenant::{Ref, Tenant};

const MOST_DAYS: i32 = 366;
const YEARS: std::ops::RangeInclusive<i16> = 1971..=2999;

/// Some working days.
#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Days {
    /// The first working day.
    #[param(value_type = String, format = Date)]
    pub from: civil::Date,
    /// The last, within 366 days.
    #[param(value_type = String, format = Date)]
    pub to: civil::Date,
}

#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Crew {
    #[param(value_type = Option<u32>)]
    pub vehicle_id: Option<Ref<Vehicle>>,
    #[param(value_type = Option<u32>)]
    pub driver_id: Option<Ref<Driver>>,
}

impl Crew {
    /// For all dates.
    pub fn filter(self, tenant: &Tenant) -> Result<Filter> {
        Ok(Filter {
            vehicle: tenant.own_or_nobody(self.vehicle_id)?,
            driver: tenant.own_or_nobody(self.driver_id)?,
            ..Filter::all_of(tenant.company(), &tenant.desk.store.view())?
        })
    }
}

impl Days {
    pub fn filter(self, tenant: &Tenant, crew: Crew) -> Result<Filter> {
        insist!(
            YEARS.contains(&self.from.year()),
            Invalid,
            "the year must be from {} to {}",
            YEARS.start(),
            YEARS.end()
        );
        insist!(
            (0..MOST_DAYS).contains(&(self.to - self.from).get_days()),
            Invalid,
            "`to` must be on or after `from`, within {MOST_DAYS} days"
        );
        Ok(Filter {
            from: Some(self.from),
            to: Some(self.to),
            ..crew.filter(tenant)?
        })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Since {
    /// A past working day or time, or `always`: the records since then are worked out again. By default, now.
    #[param(value_type = Option<String>)]
    from: Option<When>,
}

impl Since {
    pub fn time(&self, tenant: &Tenant) -> Result<Option<Millis>> {
        let calendar = tenant.desk.store.view().calendar(tenant.company())?;
        let time = self.from.map(|when| when.by(&calendar)).transpose()?;
        insist!(
            time.is_none_or(|it| it <= now()),
            Invalid,
            "`from` cannot lie ahead"
        );
        Ok(time)
    }
}
