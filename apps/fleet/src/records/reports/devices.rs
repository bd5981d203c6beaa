//! Devices that need somebody's attention.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Reports;
use crate::database::{Object, Param, params};
use crate::master::{Device, Id, NOBODY};
use crate::time::{Moment, now};

#[derive(Serialize, Deserialize)]
pub struct UnknownDevice {
    pub device: String,
    pub address: Option<String>,
    pub time: Moment,
}

/// Something that a device has sent, and that could not be used.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeviceFault {
    pub device: String,
    pub time: Moment,
    pub kind: String,
    pub cause: String,
}

const FAULTS: &str = "SELECT device AS device_id, time, kind, cause FROM device_faults";

impl Reports {
    /// Those that have tried to connect and are not registered, the latest first.
    pub fn unknown_devices(&self) -> Result<Vec<UnknownDevice>> {
        let query = "SELECT device, address, time FROM unknown_devices ORDER BY time DESC";
        let mut unknown = self.db.select::<UnknownDevice>(query, ())?;
        if !unknown.is_empty() {
            let known = self.store.view().list::<Device>(NOBODY, now())?;
            let known = HashSet::<_>::from_iter(known.into_iter().map(|(_, name, _)| name));
            unknown.retain(|it| !known.contains(it.device.trim()));
        }
        Ok(unknown)
    }

    pub fn device_faults(&self) -> Result<Vec<DeviceFault>> {
        self.faults("ORDER BY time DESC", &[])
    }

    /// The last since the device was changed, as it may have been another company's before.
    pub fn last_fault(&self, device: Id) -> Result<Option<DeviceFault>> {
        let changed = "SELECT max(recorded_time) FROM revisions WHERE entity = ?";
        let changed = (self.store.0).value::<Option<i64>>(changed, [device])?;
        let last = "WHERE device = ? AND time >= ? ORDER BY time DESC LIMIT 1";
        Ok(self.faults(last, params![device, changed.flatten()])?.pop())
    }

    /// A removed device's stay until its company's records are erased.
    fn faults(&self, which: &str, values: &[&dyn Param]) -> Result<Vec<DeviceFault>> {
        let rows = (self.db).rows(&format!("{FAULTS} {which}"), values, |row| row.object())?;
        let mut rows = self.named::<Object>(rows)?;
        rows.retain(|row| row["device"].is_string());
        Ok(serde_json::from_value(rows.into())?)
    }

    /// When any of a vehicle's devices last said anything.
    pub fn heard_time(&self, vehicle: Id) -> Result<Option<Moment>> {
        let select = "SELECT heard_time FROM live WHERE vehicle = ?";
        Ok(self.db.value(select, [vehicle])?.map(Moment::at))
    }
}
