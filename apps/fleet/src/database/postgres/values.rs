//! Between cells and PostgreSQL's binary values.

use std::error::Error;

use anyhow::Result;
use bytes::{Buf, BytesMut};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::database::Cell;
use crate::database::params::Kind;
use crate::database::row::Cells;

type Converted<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Truth => Type::BOOL,
        Kind::Integer => Type::INT8,
        Kind::Real => Type::FLOAT8,
        Kind::Text => Type::TEXT,
        Kind::Blob => Type::BYTEA,
        Kind::Inferred => Type::UNKNOWN,
    }
}

#[derive(Debug)]
pub(super) struct Argument<'a>(pub Cell<'a>);

impl ToSql for Argument<'_> {
    fn to_sql(&self, wanted: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match (self.0, wanted) {
            (Cell::Null, _) => Ok(IsNull::Yes),
            (Cell::Integer(it), &Type::BOOL) => (it != 0).to_sql(wanted, out),
            (Cell::Integer(it), &Type::INT4) => i32::try_from(it)?.to_sql(wanted, out),
            (Cell::Integer(it), &Type::FLOAT8) => (it as f64).to_sql(wanted, out),
            (Cell::Integer(it), _) => it.to_sql_checked(wanted, out),
            (Cell::Real(it), _) => it.to_sql_checked(wanted, out),
            // PostgreSQL refuses this character, which anybody can put in a request.
            (Cell::Text(it), _) => {
                (String::from_utf8_lossy(it).replace('\0', "\u{FFFD}")).to_sql_checked(wanted, out)
            }
            (Cell::Blob(it), _) => it.to_sql_checked(wanted, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

struct Answer<'a>(Cell<'a>);

impl<'a> FromSql<'a> for Answer<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Converted<Self> {
        Ok(Self(match *kind {
            Type::BOOL => Cell::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT2 => Cell::Integer(i16::from_sql(kind, raw)?.into()),
            Type::INT4 => Cell::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => Cell::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => Cell::Real(f64::from_sql(kind, raw)?),
            Type::NUMERIC => numeric(raw)?,
            Type::TEXT | Type::VARCHAR | Type::NAME => Cell::Text(raw),
            Type::BYTEA => Cell::Blob(raw),
            Type::VOID => Cell::Null,
            _ => return Err(format!("the type {kind} cannot be read").into()),
        }))
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self(Cell::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// What sums and divisions give. It has digits to the base 10,000, the first at the power `weight`.
fn numeric(mut raw: &[u8]) -> Converted<Cell<'static>> {
    let (count, weight) = (raw.try_get_i16()?, raw.try_get_i16()?);
    let mut text = String::from(match raw.try_get_u16()? {
        0 => "0",
        0x4000 => "-0",
        _ => return Err("it is not a finite number".into()),
    });
    let has_fraction = raw.try_get_u16()? > 0;
    for _ in 0..count {
        text += &format!("{:04}", raw.try_get_u16()?);
    }
    let exponent = 4 * (i32::from(weight) + 1 - i32::from(count));
    Ok(match usize::try_from(exponent) {
        Ok(zeros) if !has_fraction => Cell::Integer((text + &"0".repeat(zeros)).parse()?),
        _ => Cell::Real(format!("{text}e{exponent}").parse()?),
    })
}

impl Cells for tokio_postgres::Row {
    fn name(&self, at: usize) -> Option<&str> {
        self.columns().get(at).map(|it| it.name())
    }

    fn cell(&self, at: usize) -> Result<Cell<'_>> {
        Ok(self.try_get::<_, Answer<'_>>(at)?.0)
    }
}
