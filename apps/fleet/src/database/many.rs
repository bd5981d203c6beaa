//! One query for each of many keys, without a round trip for each.

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::{Db, Row, deserialize};

impl Db {
    /// The rows for each key, whose parts are the parameters `?1` to `?9`. On both databases, the
    /// query runs once for each, and so uses the index that it would use alone.
    pub fn rows_for_each<T, const N: usize>(
        &self,
        sql: &str,
        keys: &[[i64; N]],
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<Vec<T>>> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        if !self.is_postgres() {
            let each = keys.iter().map(|&key| self.rows(sql, key, &mut read));
            return self.read(|| each.collect());
        }
        let arrays: [String; N] = std::array::from_fn(|part| {
            let numbers = Vec::from_iter(keys.iter().map(|key| key[part].to_string()));
            format!("{{{}}}", numbers.join(","))
        });
        let mut found = Vec::from_iter(keys.iter().map(|_| Vec::new()));
        self.each(&lateral(sql, N), arrays, |row| {
            let place = row.get::<i64>("key_place")? as usize;
            found[place - 1].push(read(row)?);
            Ok(())
        })?;
        Ok(found)
    }

    pub fn select_for_each<T: DeserializeOwned, const N: usize>(
        &self,
        sql: &str,
        keys: &[[i64; N]],
    ) -> Result<Vec<Vec<T>>> {
        self.rows_for_each(sql, keys, deserialize)
    }
}

/// It takes an array for each part of the keys. `OFFSET` keeps the planner from making a join of it.
fn lateral(sql: &str, parts: usize) -> String {
    let list = |each: fn(usize) -> String| Vec::from_iter((1..=parts).map(each)).join(", ");
    let arrays = list(|part| format!("CAST(?{part} AS bigint[])"));
    let names = list(|part| format!("part_{part}"));
    format!(
        "SELECT found.*, key_place FROM unnest({arrays}) WITH ORDINALITY AS given ({names}, key_place) \
         CROSS JOIN LATERAL ({} OFFSET 0) AS found",
        sql.replace('?', "given.part_")
    )
}
