//! The usual conditions, with their names looked up once and not for each record.
//!
//! CEL's own values and functions still give every answer. This only spares the interpreter's
//! look-ups and allocations, which are most of its time; whatever it cannot answer goes there.

use std::cmp::Ordering;

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};
use cel::common::decls::FunctionDecl;
use cel::common::types::CelBool;
use cel::common::value::{CowVal, Val};
use rainband_core::Text;

use super::{Scope, WHOLE, functions, values};

pub(super) enum Bound {
    Not(Box<Bound>),
    /// `||` if the first to be this settles it, and `&&` if that is `false`.
    Either(bool, Box<[Bound; 2]>),
    /// A field, and a literal.
    Test(Text, Test, LiteralValue),
}

pub(super) enum Test {
    Equals(bool),
    Order(fn(Ordering) -> bool),
    Method(&'static FunctionDecl),
}

impl Bound {
    /// `None` unless all of it is of these forms.
    pub(super) fn of(tree: &IdedExpr) -> Option<Self> {
        let Expr::Call(call) = &tree.expr else {
            return None;
        };
        let both = |settles, a, b| {
            Some(Self::Either(
                settles,
                Box::new([Self::of(a)?, Self::of(b)?]),
            ))
        };
        let (field, test, literal) = match (
            call.func_name.as_str(),
            call.target.as_deref(),
            &call.args[..],
        ) {
            (operators::LOGICAL_NOT, None, [inner]) => {
                return Some(Self::Not(Box::new(Self::of(inner)?)));
            }
            (operators::LOGICAL_AND, None, [a, b]) => return both(false, a, b),
            (operators::LOGICAL_OR, None, [a, b]) => return both(true, a, b),
            (operators::EQUALS, None, [a, b]) => (a, Test::Equals(true), b),
            (operators::NOT_EQUALS, None, [a, b]) => (a, Test::Equals(false), b),
            (operators::LESS, None, [a, b]) => (a, Test::Order(Ordering::is_lt), b),
            (operators::LESS_EQUALS, None, [a, b]) => (a, Test::Order(Ordering::is_le), b),
            (operators::GREATER, None, [a, b]) => (a, Test::Order(Ordering::is_gt), b),
            (operators::GREATER_EQUALS, None, [a, b]) => (a, Test::Order(Ordering::is_ge), b),
            (method, Some(target), [argument]) => (
                target,
                Test::Method(functions::ENV.function(method)?),
                argument,
            ),
            _ => return None,
        };
        match (&field.expr, &literal.expr) {
            (Expr::Ident(name), Expr::Literal(literal))
                if name != WHOLE && !functions::is_built_in(name) =>
            {
                Some(Self::Test(name.as_str().into(), test, literal.clone()))
            }
            _ => None,
        }
    }

    /// `None` for a field that is missing or has parts, and for any error.
    pub(super) fn answer(&self, scope: &Scope<'_>) -> Option<bool> {
        match self {
            Self::Not(inner) => inner.answer(scope).map(|truth| !truth),
            Self::Either(settles, both) => match both[0].answer(scope)? == *settles {
                true => Some(*settles),
                false => both[1].answer(scope),
            },
            Self::Test(name, test, literal) => values::with_scalar(scope.get(name)?, |value| {
                test.answer(value, literal.to_val())
            })?,
        }
    }
}

impl Test {
    #[inline]
    fn answer<'b, 'v>(&self, value: &'b (dyn Val + 'v), literal: CowVal<'b, 'v>) -> Option<bool> {
        match self {
            Self::Equals(wanted) => Some(value.equals(&*literal) == *wanted),
            Self::Order(fits) => value.as_comparer()?.compare(&*literal).ok().map(fits),
            Self::Method(function) => {
                let arguments = vec![CowVal::Borrowed(value), literal];
                let result = function.find_overload(true, &arguments)?(arguments).ok()?;
                result.downcast_ref::<CelBool>().map(|truth| *truth.inner())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rainband_record::{Datum, Record};

    use super::super::Expression;
    use super::*;
    use crate::syntax::FromText;

    #[test]
    fn it_answers_as_the_interpreter_does() {
        let values = [
            "null",
            "true",
            "1",
            "1.0",
            "2.5",
            "18446744073709551615",
            r#""1""#,
            r#""ab""#,
            "[1]",
        ];
        let operators =
            ["==", "!=", "<", "<=", ">", ">="].map(|operator| format!("a {operator} #"));
        let others = [
            "a.startsWith(#)",
            "!a.matches(#)",
            "a.indexOf(#)",
            "a > # || b == 1",
            "b < # && a != null",
            "c == # || a == 1",
        ];
        let mut answered = 0;
        for form in operators.iter().map(String::as_str).chain(others) {
            for literal in ["null", "true", "1", "1u", "2.5", "'a'", "b'1'"] {
                let quick = Expression::from_text(&form.replace('#', literal)).unwrap();
                let plain = Expression {
                    bound: None,
                    ..quick.clone()
                };
                for value in values {
                    let record = Record::from([
                        ("a", serde_json::from_str(value).unwrap()),
                        ("b", Datum::Int(1)),
                    ]);
                    answered += usize::from(
                        quick
                            .bound
                            .as_ref()
                            .unwrap()
                            .answer(&Scope(&record, &[]))
                            .is_some(),
                    );
                    assert_eq!(
                        quick.compute(&record, &[]),
                        plain.compute(&record, &[]),
                        "{form} {literal} {value}"
                    );
                }
            }
        }
        assert!(answered > 200);
    }
}
