//! Brings a part up to date. Many processes start at once, so it is done under a lock.

use std::time::Duration;

use anyhow::{Context, Result};

use super::connection::Connection;
use super::{LOCKS, dialect, namespace};
use crate::database::{Bound, Row, Schema};

/// An index over years of records takes its time, and the other processes wait for it.
const PATIENCE: Duration = Duration::from_hours(24);

pub(super) fn run(connection: &mut Connection, schema: &Schema) -> Result<()> {
    let part = format!("{:?}", schema.part).to_lowercase();
    let mut run = || {
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path TO DEFAULT; \
             SET LOCAL statement_timeout = 0; \
             SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '60s'; \
             SELECT pg_advisory_xact_lock({LOCKS}, 0)"
        );
        connection.batch_within(&begin, PATIENCE)?;
        let has_any = "SELECT count(*) FROM pg_tables \
            WHERE schemaname = current_schema() AND tablename = 'fleet_versions'";
        if number(connection, has_any)? == 0 {
            connection.batch(include_str!("common.sql"))?;
        }
        let stored = format!("SELECT version FROM fleet_versions WHERE part = '{part}'");
        let missing = schema.missing_migrations(number(connection, &stored)?)?;
        if !missing.is_empty() {
            if let Some(name) = namespace(schema.part) {
                connection.batch(&format!(
                    "CREATE SCHEMA IF NOT EXISTS {name}; \
                     SELECT set_config('search_path', '{name}, ' || current_setting('search_path'), true)"
                ))?;
            }
            for migration in missing {
                connection.batch_within(&dialect::migration(migration), PATIENCE)?;
            }
            connection.batch(&format!(
                "INSERT INTO fleet_versions VALUES ('{part}', {}) \
                 ON CONFLICT (part) DO UPDATE SET version = excluded.version",
                schema.migrations.len()
            ))?;
        }
        connection.batch("COMMIT")
    };
    run().with_context(|| format!("the database's part `{part}`"))
}

/// 0 if there is no row.
fn number(connection: &mut Connection, sql: &str) -> Result<usize> {
    let rows = connection.query(sql, Bound::Positional(&[]))?;
    let number: u32 = rows.first().map_or(Ok(0), |row| Row(row).get(0))?;
    Ok(number as usize)
}
