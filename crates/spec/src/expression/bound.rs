//! The usual expressions, with their names looked up once and not for each record.
//!
//! This spares the interpreter's look-ups and allocations, which are most of its time. CEL's own
//! values and functions still answer all but the plainest arithmetic and comparisons. Whatever
//! cannot be answered here goes to the interpreter, and so does every error.

use std::borrow::Cow;
use std::cmp::Ordering;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, operators};
use cel::common::decls::FunctionDecl;
use cel::common::value::CowVal;
use rainband_core::Text;
use rainband_record::Datum;

use super::values::{self, with_cel};
use super::{Scope, WHOLE, functions};

/// These give values that no datum holds exactly, so calling them here would be in vain.
const LEFT_TO_THE_INTERPRETER: [&str; 3] = ["timestamp", "duration", "split"];

pub(super) enum Bound {
    Literal(Datum),
    Field(Text),
    /// A field of an object, or with `None` of the record.
    Member {
        outer: Option<Box<Bound>>,
        name: Text,
        /// All of it as one name. The interpreter prefers a field that is called so.
        dotted: Option<Text>,
    },
    Has(Option<Box<Bound>>, Text),
    /// `record.?a.?b.orValue(default)`.
    OrValue(Vec<Text>, Box<Bound>),
    Not(Box<Bound>),
    /// `||` if the first to be this settles it, and `&&` if that is `false`.
    Either(bool, Box<[Bound; 2]>),
    Choice(Box<[Bound; 3]>),
    Equals(bool, Box<[Bound; 2]>),
    Order(fn(Ordering) -> bool, Box<[Bound; 2]>),
    In(Box<Bound>, Vec<Datum>),
    Arithmetic(Operator, Box<[Bound; 2]>),
    /// With one argument or two.
    Call(Function, Vec<Bound>),
}

#[derive(Clone, Copy)]
pub(super) enum Operator {
    Add(Function),
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    overloads: &'static FunctionDecl,
    is_method: bool,
}

impl Bound {
    /// `None` unless all of it is of these forms.
    pub(super) fn of(tree: &IdedExpr) -> Option<Self> {
        match &tree.expr {
            Expr::Literal(_) => literal(tree).map(Self::Literal),
            Expr::Ident(name) if name != WHOLE && !functions::is_built_in(name) => {
                Some(Self::Field(name.as_str().into()))
            }
            Expr::Select(select) => {
                let (outer, name) = (Self::outer(&select.operand)?, select.field.as_str().into());
                Some(match select.test {
                    true => Self::Has(outer, name),
                    false => Self::Member {
                        outer,
                        name,
                        dotted: dotted(tree).map(Text::from),
                    },
                })
            }
            Expr::Call(call) => Self::of_call(call),
            _ => None,
        }
    }

    fn outer(tree: &IdedExpr) -> Option<Option<Box<Self>>> {
        match is_whole(tree) {
            true => Some(None),
            false => Some(Some(Box::new(Self::of(tree)?))),
        }
    }

    fn of_call(call: &CallExpr) -> Option<Self> {
        let (name, target) = (call.func_name.as_str(), call.target.as_deref());
        let one = |tree| Self::of(tree).map(Box::new);
        let two = |a, b| Some(Box::new([Self::of(a)?, Self::of(b)?]));
        Some(match (name, target, &call.args[..]) {
            (operators::LOGICAL_NOT, None, [inner]) => Self::Not(one(inner)?),
            (operators::LOGICAL_AND, None, [a, b]) => Self::Either(false, two(a, b)?),
            (operators::LOGICAL_OR, None, [a, b]) => Self::Either(true, two(a, b)?),
            (operators::CONDITIONAL, None, [a, b, c]) => {
                Self::Choice(Box::new([Self::of(a)?, Self::of(b)?, Self::of(c)?]))
            }
            (operators::EQUALS, None, [a, b]) => Self::Equals(true, two(a, b)?),
            (operators::NOT_EQUALS, None, [a, b]) => Self::Equals(false, two(a, b)?),
            (operators::LESS, None, [a, b]) => Self::Order(Ordering::is_lt, two(a, b)?),
            (operators::LESS_EQUALS, None, [a, b]) => Self::Order(Ordering::is_le, two(a, b)?),
            (operators::GREATER, None, [a, b]) => Self::Order(Ordering::is_gt, two(a, b)?),
            (operators::GREATER_EQUALS, None, [a, b]) => Self::Order(Ordering::is_ge, two(a, b)?),
            (operators::IN, None, [item, list]) => match &list.expr {
                Expr::List(list) if list.optional_indices.is_empty() => {
                    let items = list.elements.iter().map(literal).collect::<Option<_>>();
                    Self::In(one(item)?, items?)
                }
                _ => return None,
            },
            (operators::INDEX, None, [outer, name]) => Self::Member {
                outer: Self::outer(outer)?,
                name: literal(name)?.as_str()?.into(),
                dotted: None,
            },
            ("orValue", Some(path), [default]) => {
                Self::OrValue(optional_path(path)?, one(default)?)
            }
            (_, None, [a, b]) if let Some(operator) = Operator::named(name) => {
                Self::Arithmetic(operator, two(a, b)?)
            }
            _ => return Self::of_function(name, target, &call.args),
        })
    }

    fn of_function(name: &str, target: Option<&IdedExpr>, given: &[IdedExpr]) -> Option<Self> {
        let qualified = target
            .and_then(dotted)
            .map(|space| format!("{space}.{name}"));
        let (function, target) = match qualified.and_then(|name| Function::named(&name, false)) {
            Some(function) => (function, None),
            None => (Function::named(name, target.is_some())?, target),
        };
        let all = target.into_iter().chain(given).map(Self::of);
        let all = all.collect::<Option<Vec<_>>>()?;
        matches!(all.len(), 1 | 2).then_some(Self::Call(function, all))
    }

    /// `None` for any error, and for a list or an object, whose fields the interpreter sorts.
    #[inline(always)]
    pub(super) fn answer(&self, scope: &Scope<'_>) -> Option<Datum> {
        match self.whole(scope) {
            Some(whole) => Some(Datum::Int(whole)),
            None => self.plain(scope),
        }
    }

    fn plain(&self, scope: &Scope<'_>) -> Option<Datum> {
        match self.value(scope)?.into_owned() {
            Datum::List(_) | Datum::Map(_) => None,
            Datum::Float(number) => values::finite(number),
            other => Some(other),
        }
    }

    /// Arithmetic on whole numbers alone, which stays in registers.
    #[inline(always)]
    fn whole(&self, scope: &Scope<'_>) -> Option<i64> {
        let leaf = match self {
            Self::Literal(value) => value,
            Self::Field(name) => scope.get(name)?,
            Self::Arithmetic(operator, both) => return operator.of_whole_parts(both, scope),
            _ => return None,
        };
        match leaf {
            &Datum::Int(whole) => Some(whole),
            _ => None,
        }
    }

    /// How two whole numbers compare, if both are that.
    #[inline(always)]
    fn order_of_whole([a, b]: &[Self; 2], scope: &Scope<'_>) -> Option<Ordering> {
        // The second is most often a literal, whose kind is found at once.
        let second = b.whole(scope)?;
        Some(a.whole(scope)?.cmp(&second))
    }

    /// `None` for an error, and for anything but true or false.
    #[inline(always)]
    pub(super) fn truth(&self, scope: &Scope<'_>) -> Option<bool> {
        match self {
            Self::Equals(wanted, both) if let Some(order) = Self::order_of_whole(both, scope) => {
                Some(order.is_eq() == *wanted)
            }
            Self::Order(fits, both) if let Some(order) = Self::order_of_whole(both, scope) => {
                Some(fits(order))
            }
            _ => match *self.value(scope)? {
                Datum::Bool(truth) => Some(truth),
                _ => None,
            },
        }
    }

    #[inline(always)]
    fn value<'a>(&'a self, scope: &'a Scope<'_>) -> Option<Cow<'a, Datum>> {
        match self {
            Self::Literal(value) => Some(Cow::Borrowed(value)),
            Self::Field(name) => scope.get(name).map(Cow::Borrowed),
            _ => self.compound(scope),
        }
    }

    fn compound<'a>(&'a self, scope: &'a Scope<'_>) -> Option<Cow<'a, Datum>> {
        let truth = |part: &Self| part.truth(scope);
        let member = |outer: &'a Option<Box<Self>>, name: &Text| match outer {
            None => Some(scope.get(name)),
            Some(outer) => match outer.value(scope)? {
                Cow::Borrowed(Datum::Map(object)) => Some(object.field(name)),
                _ => None,
            },
        };
        let truth = match self {
            Self::Literal(_) | Self::Field(_) => return self.value(scope),
            Self::Member {
                dotted: Some(dotted),
                ..
            } if scope.get(dotted).is_some() => return None,
            Self::Member { outer, name, .. } => return member(outer, name)?.map(Cow::Borrowed),
            Self::OrValue(path, default) => {
                let (default, mut found) = (default.value(scope)?, scope.get(path.first()?));
                for name in &path[1..] {
                    found = match found {
                        Some(Datum::Map(object)) => object.field(name),
                        Some(_) => return None,
                        None => None,
                    };
                }
                return Some(found.map_or(default, Cow::Borrowed));
            }
            Self::Choice(all) => return all[if truth(&all[0])? { 1 } else { 2 }].value(scope),
            Self::Arithmetic(operator, both) => {
                let (a, b) = (both[0].value(scope)?, both[1].value(scope)?);
                return operator.apply(&a, &b).map(Cow::Owned);
            }
            Self::Call(function, all) => {
                let first = all[0].value(scope)?;
                let result = match all.get(1) {
                    Some(second) => function.of_two(&first, &*second.value(scope)?),
                    None => with_cel(&first, |only| function.call(vec![CowVal::Borrowed(only)])),
                };
                return result.map(Cow::Owned);
            }
            Self::Has(outer, name) => member(outer, name)?.is_some(),
            Self::Not(inner) => !truth(inner)?,
            Self::Either(settles, both) => match truth(&both[0])? == *settles {
                true => *settles,
                false => truth(&both[1])?,
            },
            Self::Equals(wanted, both) => {
                equals(&*both[0].value(scope)?, &*both[1].value(scope)?) == *wanted
            }
            Self::Order(fits, both) => {
                fits(compare(&*both[0].value(scope)?, &*both[1].value(scope)?)?)
            }
            Self::In(item, list) => {
                let item = item.value(scope)?;
                list.iter().any(|other| equals(other, &item))
            }
        };
        Some(Cow::Owned(Datum::Bool(truth)))
    }
}

impl Operator {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "+" => Self::Add(Function::named(name, false)?),
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            operators::MODULO => Self::Remainder,
            _ => return None,
        })
    }

    fn of_whole_parts(&self, [a, b]: &[Bound; 2], scope: &Scope<'_>) -> Option<i64> {
        self.of_whole(a.whole(scope)?, b.whole(scope)?)
    }

    #[inline(always)]
    fn of_whole(&self, a: i64, b: i64) -> Option<i64> {
        match self {
            Self::Add(_) => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
        }
    }

    #[inline(always)]
    fn apply(self, a: &Datum, b: &Datum) -> Option<Datum> {
        match (self, a, b) {
            (_, &Datum::Int(a), &Datum::Int(b)) => self.of_whole(a, b).map(Datum::Int),
            (_, Datum::Float(_), _) | (_, _, Datum::Float(_)) => {
                let (a, b) = (a.as_f64()?, b.as_f64()?);
                values::finite(match self {
                    Self::Add(_) => a + b,
                    Self::Subtract => a - b,
                    Self::Multiply => a * b,
                    Self::Divide => a / b,
                    Self::Remainder => return None,
                })
            }
            (Self::Add(add), ..) => add.of_two(a, b),
            _ => None,
        }
    }
}

impl Function {
    fn named(name: &str, is_method: bool) -> Option<Self> {
        let overloads = functions::ENV.function(name)?;
        (!LEFT_TO_THE_INTERPRETER.contains(&name)).then_some(Self {
            overloads,
            is_method,
        })
    }

    fn of_two(self, a: &Datum, b: &Datum) -> Option<Datum> {
        with_cel(a, |a| {
            with_cel(b, |b| {
                self.call(vec![CowVal::Borrowed(a), CowVal::Borrowed(b)])
            })
        })
    }

    fn call(self, arguments: Vec<CowVal<'_, '_>>) -> Option<Datum> {
        let overload = self.overloads.find_overload(self.is_method, &arguments)?;
        values::plain(&*overload(arguments).ok()?)
    }
}

#[inline]
fn equals(a: &Datum, b: &Datum) -> bool {
    match (a, b) {
        (Datum::Int(_), Datum::Int(_)) | (Datum::Text(_), Datum::Text(_)) => a == b,
        _ => with_cel(a, |a| with_cel(b, |b| a.equals(b))),
    }
}

#[inline]
fn compare(a: &Datum, b: &Datum) -> Option<Ordering> {
    match (a, b) {
        (Datum::Int(a), Datum::Int(b)) => Some(a.cmp(b)),
        _ => with_cel(a, |a| with_cel(b, |b| a.as_comparer()?.compare(b).ok())),
    }
}

fn literal(tree: &IdedExpr) -> Option<Datum> {
    match &tree.expr {
        Expr::Literal(literal) => values::plain(&*literal.to_val()),
        _ => None,
    }
}

fn is_whole(tree: &IdedExpr) -> bool {
    matches!(&tree.expr, Expr::Ident(name) if name == WHOLE)
}

/// If it is only names with dots between them.
fn dotted(tree: &IdedExpr) -> Option<String> {
    match &tree.expr {
        Expr::Ident(name) => Some(name.clone()),
        Expr::Select(select) if !select.test => {
            Some(format!("{}.{}", dotted(&select.operand)?, select.field))
        }
        _ => None,
    }
}

/// The names in `record.?a.?b`.
fn optional_path(tree: &IdedExpr) -> Option<Vec<Text>> {
    let Expr::Call(call) = &tree.expr else {
        return is_whole(tree).then(Vec::new);
    };
    let (operators::OPT_SELECT, [outer, name]) = (call.func_name.as_str(), &call.args[..]) else {
        return None;
    };
    let mut path = optional_path(outer)?;
    path.push(literal(name)?.as_str()?.into());
    Some(path)
}

#[cfg(test)]
mod tests {
    use rainband_record::Record;

    use super::super::Expression;
    use super::*;
    use crate::syntax::FromText;

    const VALUES: [&str; 14] = [
        "null",
        "true",
        "0",
        "-1",
        "7",
        "7.0",
        "-2.5",
        "1e308",
        "-9223372036854775808",
        "18446744073709551615",
        r#""7""#,
        r#""ab""#,
        "[7]",
        r#"{"y": 7, "x": {"z": null}}"#,
    ];

    fn assert_as_interpreted(text: &str, records: &[Record]) {
        let expression = Expression::from_text(text).unwrap();
        let (bound, mut answers) = (expression.bound.clone().expect(text), 0);
        let plain = Expression {
            bound: None,
            ..expression
        };
        for record in records {
            if let Some(answer) = bound.answer(&Scope(record, &[])) {
                assert_eq!(Ok(answer), plain.compute(record, &[]), "{text} of {record}");
                answers += 1;
            }
            if let Some(truth) = bound.truth(&Scope(record, &[])) {
                assert_eq!(Ok(truth), plain.holds(record), "{text} of {record}");
            }
        }
        assert!(answers > 0, "{text}");
    }

    fn record(json: &str) -> Record {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn it_answers_as_the_interpreter_does() {
        let pairs = VALUES.map(|a| VALUES.map(|b| record(&format!(r#"{{"a": {a}, "b": {b}}}"#))));
        let operators = "== != < <= > >= + - * / % && ||".split(' ');
        for operator in operators {
            assert_as_interpreted(&format!("a {operator} b"), pairs.as_flattened());
        }
        for text in [
            "a.startsWith(b)",
            "!a.matches('^a')",
            "a.indexOf(b) + size(a)",
            "a ? b : 2.5",
            "(a * 3 + 1) % b == a - b",
            "a in [7, 'ab', null, -2.5]",
            "a == 7 || c == 1 || b == null",
            "int(a) * 2 + math.round(b)",
            "string(a).upperAscii()",
            "a.y == b",
            "a['x'].z",
            "has(a.y) && !has(a.x.y)",
            "has(record.c) ? c : record['a']",
            "record.?a.?y.orValue(b)",
            "record.?c.?y.orValue(1 / b)",
        ] {
            assert_as_interpreted(text, pairs.as_flattened());
        }
    }

    #[test]
    fn a_field_with_a_dot_in_its_name_comes_first_as_in_the_interpreter() {
        let records = [
            r#"{"a": {"b": {"c": 1}}}"#,
            r#"{"a": {"b": {"c": 1}}, "a.b": {"c": 2}}"#,
            r#"{"a": {"b": {"c": 1}}, "a.b.c": 3}"#,
        ];
        assert_as_interpreted("a.b.c", &records.map(record));
    }
}
