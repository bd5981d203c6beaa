//! How long a list would be, without reading it.

use anyhow::Result;
use serde::Deserialize;

use super::{Filter, IN_TIME, OF_CREW, ON_DATES, Reports};
use crate::database::{Param, named_params};

#[derive(Deserialize)]
struct Size {
    size: u32,
}

impl Reports {
    /// It stops counting at `most`.
    pub fn count_work_sheets(&self, filter: &Filter, most: u32) -> Result<u32> {
        let rows =
            format!("work_sheets AS r WHERE company = :company AND {ON_DATES} AND {OF_CREW}");
        self.count(&rows, filter, &[], most)
    }

    /// Of those that are not withdrawn. It stops counting at `most`.
    pub fn count_violations(&self, filter: &Filter, kind: Option<&str>, most: u32) -> Result<u32> {
        let rows = format!(
            "violations AS r WHERE company = :company AND {IN_TIME} AND {OF_CREW} \
             AND coalesce(r.kind = :kind, true) AND NOT is_withdrawn"
        );
        self.count(&rows, filter, named_params! {":kind": kind}, most)
    }

    fn count(
        &self,
        rows: &str,
        filter: &Filter,
        own: &[(&str, &dyn Param)],
        most: u32,
    ) -> Result<u32> {
        let query = format!(
            "SELECT count(*) AS size FROM (SELECT 1 FROM {rows} LIMIT {most}) AS some_rows"
        );
        let sizes = self.select::<Size>(&query, filter, own)?;
        Ok(sizes.first().map_or(0, |it| it.size))
    }
}
