//! Devices that need somebody's attention.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Reports;
use crate::database::{select, select_one};
use crate::master::{Device, Edit, Id, NOBODY};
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

const FAULTS: &str = "SELECT name AS device, time, f.kind, cause FROM device_faults AS f JOIN entities ON id = device";

impl Reports {
    /// Those that have tried to connect and are not registered, the latest first.
    pub fn unknown_devices(&self) -> Result<Vec<UnknownDevice>> {
        let query = "SELECT device, address, time FROM unknown_devices ORDER BY time DESC";
        let (store, mut unknown) = (Edit(&self.0), Vec::new());
        for row in select::<UnknownDevice>(&self.0, query, [])? {
            let id = store.find::<Device>(NOBODY, &row.device)?;
            if store
                .version::<Device>(id.unwrap_or(NOBODY), now())?
                .is_none()
            {
                unknown.push(row);
            }
        }
        Ok(unknown)
    }

    pub fn device_faults(&self) -> Result<Vec<DeviceFault>> {
        select(&self.0, &format!("{FAULTS} ORDER BY time DESC"), [])
    }

    /// The last since the device was changed, as it may have been another company's before.
    pub fn last_fault(&self, device: Id) -> Result<Option<DeviceFault>> {
        let since = "SELECT max(recorded_time) FROM revisions WHERE entity = ?1";
        let query =
            format!("{FAULTS} WHERE f.device = ?1 AND time >= ({since}) ORDER BY time DESC");
        select_one(&self.0, &query, [device])
    }

    /// When any of a vehicle's devices last said anything.
    pub fn heard_time(&self, vehicle: Id) -> Result<Option<Moment>> {
        let mut select = self
            .0
            .prepare_cached("SELECT max(heard_time) FROM live WHERE vehicle = ?")?;
        Ok(select
            .query_row([vehicle], |row| row.get::<_, Option<_>>(0))?
            .map(Moment::at))
    }
}
