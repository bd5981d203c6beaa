//! Devices. Their identities are the same for all companies, so each belongs to the company of its vehicle.

use std::cmp::Reverse;

use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use fleet_protocols::{Protocol, Settings, SpeedUnit};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::things::current;
use crate::master::{self, Id, NOBODY};
use crate::office::Role;
use crate::records::DeviceFault;
use crate::refusal::insist;
use crate::time::{Moment, now};
use crate::web::answer::{Answer, Created, Removed};
use crate::web::catalogue::Routes;
use crate::web::paging::{Page, Paging};
use crate::web::tenant::{Ref, Tenant};

pub fn add(routes: Routes) -> Routes {
    routes
        .company(Role::ReadOnly, routes!(list_devices))
        .company(Role::ReadOnly, routes!(get_device))
        .company(Role::Admin, routes!(create_device))
        .company(Role::Admin, routes!(update_device, remove_device))
        .general(Role::Operator, routes!(list_unknown_devices))
}

#[derive(Deserialize, ToSchema)]
struct DeviceInput {
    protocol: Protocol,
    /// Its IMEI, phone number or id.
    #[schema(example = "356307042441013")]
    identity: String,
    #[schema(value_type = u32)]
    vehicle_id: Ref<master::Vehicle>,
    /// Of its clock, where its messages name none. By default +08:00 for JT/T 808, or else UTC.
    #[schema(example = "Asia/Tokyo")]
    time_zone: Option<String>,
    /// Of an OsmAnd query. By default knots.
    speed_unit: Option<SpeedUnit>,
    /// Such as FMC640, as some models number their values differently.
    model: Option<String>,
    /// Whether a Teltonika device sends a group of 16-byte values.
    wide_values: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Device {
    id: u32,
    #[schema(value_type = Protocol)]
    protocol: String,
    identity: String,
    vehicle_id: u32,
    vehicle: String,
    time_zone: Option<String>,
    speed_unit: Option<SpeedUnit>,
    model: Option<String>,
    wide_values: bool,
    /// When its vehicle was last heard of.
    heard_time: Option<Moment>,
    fault: Option<DeviceFault>,
}

fn show(tenant: &Tenant, (id, name, stored): (Id, String, master::Device)) -> Result<Device> {
    let ((protocol, identity), settings) = (master::Device::parts(&name), stored.settings);
    Ok(Device {
        id,
        protocol: protocol.into(),
        identity: identity.into(),
        vehicle_id: stored.vehicle,
        vehicle: tenant
            .desk
            .store
            .view()
            .name_of(stored.vehicle)?
            .unwrap_or_default(),
        time_zone: serde_json::to_value(&settings)?["time_zone"]
            .as_str()
            .map(String::from),
        speed_unit: settings.speed_unit,
        model: settings.model,
        wide_values: settings.wide_values,
        heard_time: tenant.reports()?.heard_time(stored.vehicle)?,
        fault: tenant.desk.reports.last_fault(id)?,
    })
}

/// `check` is given the device's name.
fn fit(
    tenant: &Tenant,
    input: DeviceInput,
    check: impl FnOnce(&str) -> Result<()>,
) -> Result<Device> {
    let time_zone = input
        .time_zone
        .as_deref()
        .map(fleet_protocols::parse_time_zone)
        .transpose();
    let settings = Settings {
        time_zone: time_zone.map_err(|cause| crate::refusal::Code::Invalid.because(cause))?,
        speed_unit: input.speed_unit,
        model: input.model.filter(|it| !it.is_empty()),
        wide_values: input.wide_values.unwrap_or(false),
    };
    let fitted = tenant.desk.store.edit(|store| {
        let (vehicle, ..) = current::<master::Vehicle>(store, tenant.own(input.vehicle_id)?)?;
        check(&master::Device::checked_name(
            input.protocol,
            &input.identity,
        )?)?;
        current(
            store,
            store.fit_device(
                tenant.company(),
                (input.protocol, &input.identity),
                vehicle,
                Some(&settings),
            )?,
        )
    })?;
    // So that the gateway knows it by the time that the caller does.
    tenant.app.master(|_| ())?;
    show(tenant, fitted)
}

/// The company's devices, by protocol and identity.
#[utoipa::path(get, path = "/devices", tag = "master data", params(Paging), responses((status = 200, body = Page<Device>)))]
async fn list_devices(tenant: Tenant, Query(paging): Query<Paging>) -> Answer<Json<Page<Device>>> {
    let own =
        |(id, name, device): (Id, &str, &master::Device)| (id, name.to_owned(), device.clone());
    let all = tenant.app.master(|master| {
        master
            .devices_of(tenant.company(), now())
            .map(own)
            .collect()
    })?;
    Ok(Json(
        paging
            .of_all(all, |(_, name, _)| name.clone())?
            .try_map(|it| show(&tenant, it))?,
    ))
}

/// Register a device.
#[utoipa::path(post, path = "/devices", tag = "master data", responses((status = 201, body = Device)))]
async fn create_device(tenant: Tenant, Json(input): Json<DeviceInput>) -> Answer<Created<Device>> {
    Ok(Created(fit(&tenant, input, |name| {
        let store = tenant.desk.store.view();
        let owner = store.company_of_device(
            store
                .find::<master::Device>(NOBODY, name)?
                .unwrap_or(NOBODY),
        )?;
        insist!(
            owner != Some(tenant.company()),
            DeviceTaken,
            "{name} is in one of your vehicles already"
        );
        Ok(())
    })?))
}

/// One device.
#[utoipa::path(get, path = "/devices/{device}", tag = "master data", responses((status = 200, body = Device)))]
async fn get_device(tenant: Tenant) -> Answer<Json<Device>> {
    Ok(Json(show(
        &tenant,
        current(
            &tenant.desk.store.view(),
            tenant.subject::<master::Device>()?,
        )?,
    )?))
}

/// Move a device, or change its settings, for the messages that come from now on.
#[utoipa::path(put, path = "/devices/{device}", tag = "master data", responses((status = 200, body = Device)))]
async fn update_device(tenant: Tenant, Json(input): Json<DeviceInput>) -> Answer<Json<Device>> {
    let old = tenant
        .desk
        .store
        .view()
        .name_of(tenant.subject::<master::Device>()?)?;
    Ok(Json(fit(&tenant, input, |name| {
        insist!(
            old.as_deref() == Some(name),
            Invalid,
            "a device keeps its protocol and identity; register another"
        );
        Ok(())
    })?))
}

/// Stop taking a device's messages.
#[utoipa::path(delete, path = "/devices/{device}", tag = "master data", responses((status = 204)))]
async fn remove_device(tenant: Tenant) -> Answer<Removed> {
    Ok(tenant.desk.store.edit(|store| {
        let (_, name, _) = current::<master::Device>(store, tenant.subject::<master::Device>()?)?;
        store
            .remove::<master::Device>(NOBODY, &name, None)
            .map(|()| Removed(name))
    })?)
}

#[derive(Serialize, ToSchema)]
struct UnknownDevice {
    #[schema(value_type = Protocol)]
    protocol: String,
    identity: String,
    address: Option<String>,
    time: Moment,
}

/// Devices that have tried to connect and are not registered, the latest first. Companies do not see them, as one could claim another's.
#[utoipa::path(get, path = "/unknown-devices", tag = "operators", params(Paging), responses((status = 200, body = Page<UnknownDevice>)))]
async fn list_unknown_devices(
    tenant: Tenant,
    Query(paging): Query<Paging>,
) -> Answer<Json<Page<UnknownDevice>>> {
    let page = paging.of_all(tenant.desk.reports.unknown_devices()?, |it| {
        (Reverse(it.time), it.device.clone())
    })?;
    Ok(Json(page.try_map(|it| {
        let (protocol, identity) = master::Device::parts(&it.device);
        Ok(UnknownDevice {
            protocol: protocol.into(),
            identity: identity.into(),
            address: it.address,
            time: it.time,
        })
    })?))
}
