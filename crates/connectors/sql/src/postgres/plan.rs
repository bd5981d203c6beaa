//! The statements for one table, from its columns' types. Each takes its rows as an array for each
//! column.

use std::error::Error;

use tokio_postgres::types::{self, FromSql, Type};

use crate::row::{Cell, Kind};
use crate::target::{Target, list, quote};

pub(super) struct Plan {
    pub types: Vec<Type>,
    pub kinds: Vec<Kind>,
    pub put: String,
    pub delete: String,
    /// It gives a key's number, from 1, and then the values.
    pub find: String,
    /// `None` if the table does not take `COPY`, as a view does not.
    pub copy: Option<String>,
}

impl Plan {
    /// A domain has its base type here. The casts have no length, so that a text that is too long
    /// is refused by its column, and not cut.
    pub(super) fn new(target: &Target, types: &[Type]) -> Self {
        let cast = |at: usize| {
            format!(
                "r.c{at}::{}.{}",
                quote(types[at].schema()),
                quote(types[at].name())
            )
        };
        // The subquery hides an array's length, so the planner expects few keys and uses an index.
        // For a thousand it would hash a table of 100,000 rows, which takes twenty times as long.
        let arrays = |len| format!("unnest({})", list(1..=len, |at| format!("(SELECT ${at})")));
        let names = |len| list(0..len, |at| format!("c{at}"));
        let (len, key_len, table) = (types.len(), target.key_len, target.quoted_table());
        let (keys, key_names, has_key) = (arrays(key_len), names(key_len), target.has_key(cast));
        let values = target.values().iter().zip(&types[key_len..]);
        let values: String = values
            .map(|(column, of)| format!(", {}", readable(column, of)))
            .collect();
        Self {
            types: types.into(),
            kinds: types.iter().map(kind).collect(),
            put: target.put(&format!(
                "SELECT {} FROM {} AS r({})",
                list(0..len, cast),
                arrays(len),
                names(len)
            )),
            delete: format!(
                "DELETE FROM {table} AS t USING {keys} AS r({key_names}) WHERE {has_key}"
            ),
            find: format!(
                "SELECT r.n{values} FROM {keys} WITH ORDINALITY AS r({key_names}, n) JOIN {table} AS t ON {has_key}"
            ),
            copy: Some(format!(
                "COPY {table} ({}) FROM STDIN",
                list(&target.columns, |column| quote(column))
            )),
        }
    }
}

fn kind(of: &Type) -> Kind {
    match *of {
        Type::INT2 | Type::INT4 | Type::INT8 | Type::NUMERIC => Kind::Integer,
        Type::FLOAT8 => Kind::Double,
        Type::BYTEA => Kind::Bytes,
        _ if matches!(of.kind(), types::Kind::Array(_)) => Kind::Array,
        _ => Kind::Other,
    }
}

/// A column as one of the types that a [`Cell`] is read from.
fn readable(column: &str, of: &Type) -> String {
    let column = format!("t.{}", quote(column));
    match *of {
        Type::BOOL | Type::INT8 | Type::FLOAT8 | Type::BYTEA | Type::JSON => column,
        Type::INT2 | Type::INT4 => format!("{column}::int8"),
        Type::FLOAT4 => format!("{column}::text::float8"),
        Type::JSONB => format!("{column}::json"),
        // This is ISO 8601, whatever the session's `DateStyle`.
        Type::DATE | Type::TIMESTAMP | Type::TIMESTAMPTZ => format!("to_json({column}) #>> '{{}}'"),
        _ if matches!(of.kind(), types::Kind::Array(_) | types::Kind::Composite(_)) => {
            format!("to_json({column})")
        }
        _ => format!("{column}::text"),
    }
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(of: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(match *of {
            Type::BOOL => Self::Bool(FromSql::from_sql(of, raw)?),
            Type::INT8 => Self::Integer(FromSql::from_sql(of, raw)?),
            Type::FLOAT8 => Self::Float(FromSql::from_sql(of, raw)?),
            Type::BYTEA => Self::Bytes(raw),
            Type::JSON => Self::Json(raw),
            _ => Self::Text(raw),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self::Null)
    }

    /// Any other means that a column's type has changed, and the plan is made anew.
    fn accepts(of: &Type) -> bool {
        matches!(
            *of,
            Type::BOOL | Type::INT8 | Type::FLOAT8 | Type::BYTEA | Type::JSON | Type::TEXT
        )
    }
}
