//! A `PUT` has the whole thing, but only what it changes may reach into the past.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::master::Entity;

/// Each of these is a field of its own.
const NESTED: &str = "thresholds";

pub struct Difference {
    old: Value,
    new: Value,
}

impl Difference {
    pub fn between<T: Entity>(old: &T, new: &T) -> Result<Self> {
        Ok(Self {
            old: serde_json::to_value(old)?,
            new: serde_json::to_value(new)?,
        })
    }

    /// Gives any version the new values of the fields that differ.
    pub fn apply<T: Entity>(&self, version: &mut T) -> Result<()> {
        let mut fields = serde_json::to_value(&*version)?;
        carry_over(&self.old, &self.new, &mut fields);
        *version = serde_json::from_value(fields)?;
        Ok(())
    }
}

fn carry_over(old: &Value, new: &Value, onto: &mut Value) {
    let Value::Object(onto) = onto else { return };
    for name in [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(Map::keys)
    {
        match (onto.get_mut(name), new.get(name)) {
            _ if old.get(name) == new.get(name) => {}
            (Some(inner), Some(new)) if name == NESTED => carry_over(&old[name], new, inner),
            (_, Some(new)) => drop(onto.insert(name.clone(), new.clone())),
            (_, None) => drop(onto.remove(name)),
        }
    }
}
