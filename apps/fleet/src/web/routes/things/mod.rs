//! Classes, vehicles, drivers and zones: the things that have a name, and dated versions.

mod kinds;

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use kinds::{Class, ClassInput, Driver, DriverInput, Vehicle, VehicleInput, Zone, ZoneInput};
use utoipa_axum::routes;

use super::difference::Difference;
use super::selection::Since;
use crate::master::{self, Edit, Entity, Id, NOBODY};
use crate::office::Role;
use crate::refusal::insist;
use crate::time::{NEVER, now};
use crate::web::answer::{Answer, Created, Removed};
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Tenant, no_such};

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
    let store = tenant.desk.store.view();
    let present = store.version(
        store
            .find::<T::Stored>(tenant.company(), name)?
            .unwrap_or(NOBODY),
        now(),
    )?;
    // If nothing is new, it is all of it that is to hold from earlier.
    let difference = present
        .filter(|it| *it != version)
        .map(|it| Difference::between(&it, &version))
        .transpose()?;
    let replace = |it: &mut T::Stored| match &difference {
        Some(difference) => difference.apply(it),
        None => {
            it.clone_from(&version);
            Ok(())
        }
    };
    get(
        tenant,
        store.set(tenant.company(), name, since.time(tenant)?, replace)?,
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
