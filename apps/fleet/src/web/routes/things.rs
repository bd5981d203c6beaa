//! Classes, vehicles, drivers and zones: the things that have a name, and dated versions.

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::selection::Since;
use crate::master::{self, BadgeBook, Edit, Entity, Id, NOBODY, Shape, Thresholds};
use crate::office::Role;
use crate::refusal::insist;
use crate::time::{NEVER, now};
use crate::web::answer::{Answer, Created, Removed};
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Ref, Tenant, no_such};

/// All companies' fixes wait while one's are tested against its zones.
const MOST_ZONE_POINTS: usize = 100_000;

/// A thing as the API shows it.
trait Thing: Sized {
    type Stored: Entity;
    type Input;

    fn read(input: &Self::Input, tenant: &Tenant) -> Result<Self::Stored>;

    fn show(id: Id, name: String, stored: Self::Stored, store: &Edit<'_>) -> Result<Self>;

    /// Ends what cannot be without it.
    fn end_parts(_: Id, _: &Tenant) -> Result<()> {
        Ok(())
    }
}

/// With its id and name, unless it has been removed.
pub fn current<T: Entity>(store: &Edit<'_>, id: Id) -> Result<(Id, String, T)> {
    let (name, version) = store
        .name_of(id)?
        .zip(store.version(id, now())?)
        .ok_or_else(|| no_such(T::KIND))?;
    Ok((id, name, version))
}

fn get<T: Thing>(tenant: &Tenant, id: Id) -> Result<T> {
    let store = tenant.desk.store.view();
    let (id, name, stored) = current(&store, id)?;
    T::show(id, name, stored, &store)
}

fn list<T: Thing>(tenant: &Tenant, paging: &Paging) -> Result<Page<T>> {
    let store = tenant.desk.store.view();
    let page = paging.of_all(store.list(tenant.company(), now())?, |(_, name, _)| {
        name.clone()
    })?;
    page.try_map(|(id, name, stored)| T::show(id, name, stored, &store))
}

fn write<T: Thing>(tenant: &Tenant, name: &str, since: &Since, input: &T::Input) -> Result<T> {
    let version = T::read(input, tenant)?;
    let replace = |it: &mut T::Stored| {
        it.clone_from(&version);
        Ok(())
    };
    get(
        tenant,
        tenant
            .desk
            .store
            .view()
            .set(tenant.company(), name, since.time(tenant)?, replace)?,
    )
}

/// The name of one that has been removed brings that back, with its records.
fn create<T: Thing>(tenant: &Tenant, name: &str, since: &Since, input: &T::Input) -> Result<T> {
    tenant.desk.store.edit(|store| {
        let holder = store
            .find::<T::Stored>(tenant.company(), name)?
            .unwrap_or(NOBODY);
        let is_free = store.version::<T::Stored>(holder, now())?.is_none();
        insist!(
            is_free,
            NameTaken,
            "there is another {} `{name}`",
            T::Stored::KIND
        );
        for removal in store.removals::<T::Stored>(holder, since.time(tenant)?.unwrap_or(NEVER))? {
            store.set::<T::Stored>(tenant.company(), name, Some(removal), |_| Ok(()))?;
        }
        write(tenant, name, since, input)
    })
}

fn update<T: Thing>(tenant: &Tenant, name: &str, since: &Since, input: &T::Input) -> Result<T> {
    tenant.desk.store.edit(|store| {
        let (id, ..) = current::<T::Stored>(store, tenant.subject::<T::Stored>()?)?;
        store.rename::<T::Stored>(tenant.company(), id, name)?;
        write(tenant, name, since, input)
    })
}

fn remove<T: Thing>(tenant: &Tenant, since: &Since) -> Result<Removed> {
    tenant.desk.store.edit(|store| {
        let (id, name, _) = current::<T::Stored>(store, tenant.subject::<T::Stored>()?)?;
        T::end_parts(id, tenant)?;
        store.remove::<T::Stored>(tenant.company(), &name, since.time(tenant)?)?;
        Ok(Removed(name))
    })
}

/// The five routes of each kind, which the document must name one by one.
macro_rules! things {
    ($($thing:ident from $input:ident by $role:ident at $all:tt $one:tt: $list:ident $create:ident $get:ident $update:ident $remove:ident;)*) => {
        pub fn add(routes: Routes) -> Routes {
            routes $(
                .company(Role::ReadOnly, routes!($list))
                .company(Role::ReadOnly, routes!($get))
                .company(Role::$role, routes!($create))
                .company(Role::$role, routes!($update, $remove))
            )*
        }
        $(
            /// Those that the company has now, by name.
            #[utoipa::path(get, path = $all, tag = "master data", params(Paging), responses((status = 200, body = Page<$thing>)))]
            async fn $list(tenant: Tenant, Query(paging): Query<Paging>) -> Answer<Json<Page<$thing>>> {
                Ok(Json(list(&tenant, &paging)?))
            }

            /// Add one.
            #[utoipa::path(post, path = $all, tag = "master data", params(Since), request_body = $input, responses((status = 201, body = $thing)))]
            async fn $create(tenant: Tenant, Query(since): Query<Since>, Json(input): Json<$input>) -> Answer<Created<$thing>> {
                Ok(Created(create(&tenant, &input.name, &since, &input)?))
            }

            /// One, as it is now.
            #[utoipa::path(get, path = $one, tag = "master data", responses((status = 200, body = $thing)))]
            async fn $get(tenant: Tenant) -> Answer<Json<$thing>> {
                Ok(Json(get(&tenant, tenant.subject::<master::$thing>()?)?))
            }

            /// Replace one.
            #[utoipa::path(put, path = $one, tag = "master data", params(Since), request_body = $input, responses((status = 200, body = $thing)))]
            async fn $update(tenant: Tenant, Query(since): Query<Since>, Json(input): Json<$input>) -> Answer<Json<$thing>> {
                Ok(Json(update(&tenant, &input.name, &since, &input)?))
            }

            /// End one. Its records stay, and a vehicle's devices go with it.
            #[utoipa::path(delete, path = $one, tag = "master data", params(Since), responses((status = 204)))]
            async fn $remove(tenant: Tenant, Query(since): Query<Since>) -> Answer<Removed> {
                Ok(remove::<$thing>(&tenant, &since)?)
            }
        )*
    };
}

things! {
    Class from ClassInput by Admin at "/classes" "/classes/{class}":
        list_classes create_class get_class update_class remove_class;
    Vehicle from VehicleInput by Admin at "/vehicles" "/vehicles/{vehicle}":
        list_vehicles create_vehicle get_vehicle update_vehicle remove_vehicle;
    Driver from DriverInput by Admin at "/drivers" "/drivers/{driver}":
        list_drivers create_driver get_driver update_driver remove_driver;
    Zone from ZoneInput by Dispatcher at "/zones" "/zones/{zone}":
        list_zones create_zone get_zone update_zone remove_zone;
}

#[derive(Deserialize, ToSchema)]
struct ClassInput {
    name: String,
    thresholds: Option<Thresholds>,
}

#[derive(Serialize, ToSchema)]
struct Class {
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
struct VehicleInput {
    name: String,
    group: Option<String>,
    #[schema(value_type = Option<u32>)]
    class_id: Option<Ref<master::Class>>,
    thresholds: Option<Thresholds>,
}

#[derive(Serialize, ToSchema)]
struct Vehicle {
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
struct DriverInput {
    name: String,
    /// Keys, cards or ids, as devices report them.
    badges: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
struct Driver {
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
struct ZoneInput {
    name: String,
    shape: Shape,
    /// Whether to be in it is a violation, and not just a visit.
    is_danger: bool,
    /// In km/h.
    speed_limit: Option<f64>,
    /// How long a vehicle must stay in, or out, for that to count. By default 0 for a danger, or else 60.
    confirm_s: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct Zone {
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
