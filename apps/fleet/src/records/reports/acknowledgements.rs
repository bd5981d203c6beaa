//! Who has taken note of a violation.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Reports, ViolationKey};
use crate::database::params;
use crate::time::{Millis, Moment, now};

/// Those of the violation `r`. One covers whichever violation has its start within it. So it still
/// holds when late fixes put one with an earlier start in the place of the first. Driving time is
/// the driver's, so two drivers' may overlap in one vehicle.
pub(super) const ITS_OWN: &str = "FROM acknowledgements AS a \
    WHERE a.vehicle = r.vehicle AND a.kind = r.kind AND a.zone = r.zone \
    AND a.start_time BETWEEN r.start_time AND max(r.start_time, r.end_time - 1) \
    AND (a.driver = r.driver OR r.kind NOT IN ('continuous_driving', 'daily_driving'))";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(from = "Stored")]
pub struct Acknowledgement {
    pub time: Moment,
    pub by: String,
    pub note: Option<String>,
}

type Stored = (Millis, String, Option<String>);

impl From<Stored> for Acknowledgement {
    fn from((time, by, note): Stored) -> Self {
        let time = Moment::at(time);
        Self { time, by, note }
    }
}

impl Reports {
    /// The column that gives the [`Acknowledgement`] of the violation `r`.
    pub(super) fn acknowledgement_column(&self) -> String {
        let array = self.db.pick("json_array", "json_build_array");
        format!(
            "(SELECT CAST({array}(a.time, actor, note) AS text) {ITS_OWN} \
             ORDER BY a.start_time, a.driver LIMIT 1) AS acknowledgement_json"
        )
    }

    /// All of them, or none. A violation's first acknowledgement stays.
    pub fn acknowledge(
        &self,
        keys: &[ViolationKey],
        actor: &str,
        note: Option<&str>,
    ) -> Result<()> {
        let insert = "INSERT INTO acknowledgements (company, start_time, vehicle, kind, zone, driver, time, actor, note) \
            SELECT company, start_time, vehicle, kind, zone, driver, ?, ?, ? FROM violations \
            WHERE (start_time, vehicle, kind, zone, driver) = (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        let add = |it: &ViolationKey| {
            let values = params![
                now(),
                actor,
                note,
                it.start,
                it.vehicle,
                it.kind,
                it.zone,
                it.driver
            ];
            self.db.execute(insert, values).map(drop)
        };
        self.db.write(|| keys.iter().try_for_each(add))
    }
}
