//! Each kind as it is received, and as it is shown.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Thing;
use crate::master::{self, BadgeBook, Edit, Id, NOBODY, Shape, Thresholds};
use crate::refusal::insist;
use crate::time::now;
use crate::web::tenant::{Ref, Tenant};

/// All companies' fixes wait while one's are tested against its zones.
const MOST_ZONE_POINTS: usize = 100_000;

#[derive(Deserialize, ToSchema)]
pub struct ClassInput {
    pub name: String,
    thresholds: Option<Thresholds>,
}

#[derive(Serialize, ToSchema)]
pub struct Class {
    id: u32,
    name: String,
    thresholds: Thresholds,
}

impl Thing for Class {
    type Stored = master::Class;
    type Input = ClassInput;

    fn read(input: &ClassInput, _: &Tenant) -> Result<master::Class> {
        Ok(master::Class {
            thresholds: input.thresholds.clone().unwrap_or_default(),
        })
    }

    fn show(id: Id, name: String, stored: master::Class, _: &Edit<'_>) -> Result<Self> {
        Ok(Self {
            id,
            name,
            thresholds: stored.thresholds,
        })
    }
}

#[derive(Deserialize, ToSchema)]
pub struct VehicleInput {
    pub name: String,
    group: Option<String>,
    #[schema(value_type = Option<u32>)]
    class_id: Option<Ref<master::Class>>,
    thresholds: Option<Thresholds>,
}

#[derive(Serialize, ToSchema)]
pub struct Vehicle {
    id: u32,
    name: String,
    group: Option<String>,
    class_id: Option<u32>,
    class: Option<String>,
    thresholds: Thresholds,
}

impl Thing for Vehicle {
    type Stored = master::Vehicle;
    type Input = VehicleInput;

    fn read(input: &VehicleInput, tenant: &Tenant) -> Result<master::Vehicle> {
        Ok(master::Vehicle {
            class: tenant.own_or_nobody(input.class_id)?,
            group: input
                .group
                .as_deref()
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(String::from),
            thresholds: input.thresholds.clone().unwrap_or_default(),
        })
    }

    fn show(id: Id, name: String, stored: master::Vehicle, store: &Edit<'_>) -> Result<Self> {
        let class_id = store
            .version::<master::Class>(stored.class, now())?
            .map(|_| stored.class);
        let class = store.name_of(class_id.unwrap_or(NOBODY))?;
        Ok(Self {
            id,
            name,
            group: stored.group,
            class_id,
            class,
            thresholds: stored.thresholds,
        })
    }

    fn end_parts(id: Id, tenant: &Tenant) -> Result<()> {
        let names = tenant.app.master(|master| {
            let fitted = master
                .devices_of(tenant.company(), now())
                .filter(|(.., it)| it.vehicle == id);
            Vec::from_iter(fitted.map(|(_, name, _)| name.to_owned()))
        })?;
        names.iter().try_for_each(|name| {
            tenant
                .desk
                .store
                .view()
                .remove::<master::Device>(NOBODY, name, None)
        })
    }
}

#[derive(Deserialize, ToSchema)]
pub struct DriverInput {
    pub name: String,
    /// Keys, cards or ids, as devices report them.
    badges: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
pub struct Driver {
    id: u32,
    name: String,
    badges: Vec<String>,
}

impl Thing for Driver {
    type Stored = master::Driver;
    type Input = DriverInput;

    fn read(input: &DriverInput, tenant: &Tenant) -> Result<master::Driver> {
        let mut book = BadgeBook::open(&tenant.desk.store.view(), tenant.company())?;
        Ok(master::Driver {
            badges: book.assign(&input.name, input.badges.as_deref().unwrap_or_default())?,
        })
    }

    fn show(id: Id, name: String, stored: master::Driver, _: &Edit<'_>) -> Result<Self> {
        Ok(Self {
            id,
            name,
            badges: stored.badges,
        })
    }
}

#[derive(Deserialize, ToSchema)]
pub struct ZoneInput {
    pub name: String,
    shape: Shape,
    /// Whether to be in it is a violation, and not just a visit.
    is_danger: bool,
    /// In km/h.
    speed_limit: Option<f64>,
    /// How long a vehicle must stay in, or out, for that to count. By default 0 for a danger, or else 60.
    confirm_s: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct Zone {
    id: u32,
    name: String,
    shape: Shape,
    is_danger: bool,
    speed_limit: Option<f64>,
    confirm_s: Option<u32>,
}

impl Thing for Zone {
    type Stored = master::Zone;
    type Input = ZoneInput;

    fn read(input: &ZoneInput, tenant: &Tenant) -> Result<master::Zone> {
        let zones = tenant
            .desk
            .store
            .view()
            .list::<master::Zone>(tenant.company(), now())?;
        let others = zones
            .iter()
            .filter(|(_, name, _)| name != input.name.trim());
        let points: usize = others.map(|(.., it)| it.shape.point_count()).sum();
        insist!(
            points + input.shape.point_count() <= MOST_ZONE_POINTS,
            TooLarge,
            "a company's zones may have {MOST_ZONE_POINTS} points in all"
        );
        Ok(master::Zone {
            shape: input.shape.clone(),
            is_danger: input.is_danger,
            speed_limit: input.speed_limit.filter(|&kmh| kmh != 0.0),
            confirm_s: input.confirm_s,
        })
    }

    fn show(id: Id, name: String, stored: master::Zone, _: &Edit<'_>) -> Result<Self> {
        let master::Zone {
            shape,
            is_danger,
            speed_limit,
            confirm_s,
        } = stored;
        Ok(Self {
            id,
            name,
            shape,
            is_danger,
            speed_limit,
            confirm_s,
        })
    }
}
