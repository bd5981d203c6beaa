//! The parameters of a statement: `()`, an array, [`positional_params`] or [`named_params`].

use anyhow::{Context, Result};

use super::Cell;

/// A parameter's type, which PostgreSQL needs even for a null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Truth,
    Integer,
    Real,
    Text,
    Blob,
    /// Whatever its place in the statement calls for.
    Inferred,
}

pub trait Param {
    fn kind(&self) -> Kind;
    fn cell(&self) -> Cell<'_>;
}

/// A [`Param`] whose kind is known without a value.
pub trait Typed {
    const KIND: Kind;
    fn to_cell(&self) -> Cell<'_>;
}

impl<T: Typed + ?Sized> Param for T {
    fn kind(&self) -> Kind {
        T::KIND
    }

    fn cell(&self) -> Cell<'_> {
        self.to_cell()
    }
}

macro_rules! typed {
    ($kind:ident, |$it:ident| $cell:expr, $($type:ty),*) => {$(
        impl Typed for $type {
            const KIND: Kind = Kind::$kind;

            fn to_cell(&self) -> Cell<'_> {
                let $it = self;
                $cell
            }
        }
    )*};
}

typed!(Truth, |it| Cell::Integer((*it).into()), bool);
typed!(Integer, |it| Cell::Integer(*it), i64);
typed!(Integer, |it| Cell::Integer((*it).into()), u8, u16, u32, i32);
typed!(
    Integer,
    |it| Cell::Integer((*it).try_into().unwrap_or(i64::MAX)),
    u64,
    usize
);
typed!(Real, |it| Cell::Real(*it), f64);
typed!(Real, |it| Cell::Real((*it).into()), f32);
typed!(Text, |it| Cell::Text(it.as_bytes()), str, String);
typed!(Blob, |it| Cell::Blob(it), [u8], Vec<u8>, [u8; 32]);
typed!(Inferred, |it| *it, Cell<'_>);

impl<T: Typed + ?Sized> Typed for &T {
    const KIND: Kind = T::KIND;

    fn to_cell(&self) -> Cell<'_> {
        T::to_cell(self)
    }
}

impl<T: Typed> Typed for Option<T> {
    const KIND: Kind = T::KIND;

    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, T::to_cell)
    }
}

#[derive(Clone, Copy)]
pub enum Bound<'a> {
    Positional(&'a [&'a dyn Param]),
    Named(&'a [(&'a str, &'a dyn Param)]),
}

impl<'a> Bound<'a> {
    /// That for a statement's placeholder: the one at this place from 0, which may have a name.
    pub(super) fn find(self, at: usize, name: Option<&str>) -> Result<&'a dyn Param> {
        let found = match self {
            Self::Positional(all) => all.get(at).copied(),
            Self::Named(all) => all.iter().find(|it| Some(it.0) == name).map(|it| it.1),
        };
        found.with_context(|| format!("parameter {} {} is missing", at + 1, name.unwrap_or("?")))
    }
}

pub trait Params {
    fn bind<R>(self, run: impl FnOnce(Bound<'_>) -> R) -> R;
}

impl Params for () {
    fn bind<R>(self, run: impl FnOnce(Bound<'_>) -> R) -> R {
        run(Bound::Positional(&[]))
    }
}

impl<T: Param, const N: usize> Params for [T; N] {
    fn bind<R>(self, run: impl FnOnce(Bound<'_>) -> R) -> R {
        let all = self.each_ref().map(|it| it as &dyn Param);
        run(Bound::Positional(&all))
    }
}

impl Params for &[&dyn Param] {
    fn bind<R>(self, run: impl FnOnce(Bound<'_>) -> R) -> R {
        run(Bound::Positional(self))
    }
}

/// Names that the statement lacks are ignored, and of two that are the same, the first counts.
impl Params for &[(&str, &dyn Param)] {
    fn bind<R>(self, run: impl FnOnce(Bound<'_>) -> R) -> R {
        run(Bound::Named(self))
    }
}

/// For `?` and `?1`.
macro_rules! positional_params {
    ($($value:expr),* $(,)?) => {
        &[$(&$value as &dyn $crate::database::Param),*] as &[&dyn $crate::database::Param]
    };
}

/// For `:name`.
macro_rules! named_params {
    ($($name:literal: $value:expr),* $(,)?) => {
        &[$(($name, &$value as &dyn $crate::database::Param)),*]
            as &[(&str, &dyn $crate::database::Param)]
    };
}

pub(crate) use {named_params, positional_params};
