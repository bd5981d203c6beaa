//! Expressions, in CEL. A record's fields are its variables, and `record` is all of it.

mod bound;
mod functions;
mod growth;
mod survey;
mod values;

use std::sync::Arc;

use cel::common::ast::Expr;
use cel::common::value::CowVal;
use cel::context::VariableResolver;
use cel::{ExecutionError, IdedExpr};
use rainband_core::{Failure, Text};
use rainband_record::{Datum, Field, Record};
use rainband_yaml::unknown;

use self::bound::Bound;
use self::survey::Survey;
use crate::lane::Fields;
use crate::syntax::{Checked, FromText, Setting};

const WHOLE: &str = "record";
const LONGEST: usize = 8192;
/// Four times the longest line. Without it, steps that each double a value would fill the memory.
const LARGEST_RESULT: usize = 64 << 20;
/// The parser's own limit of nesting comes later than the end of a usual stack.
const PARSER_STACK: usize = 64 << 20;
/// What the interpreter may take for each level of nesting, which is most in a debug build.
const STACK_OF_LEVEL: usize = if cfg!(debug_assertions) {
    128 << 10
} else {
    16 << 10
};

#[derive(Clone)]
pub(crate) struct Expression {
    tree: Arc<IdedExpr>,
    /// Set if it is only a field's name, which needs no interpreter.
    field: Option<Text>,
    bound: Option<Arc<Bound>>,
    survey: Arc<Survey>,
}

impl FromText for Expression {
    fn from_text(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("the expression is longer than {LONGEST} bytes"));
        }
        let parsed = stacker::grow(PARSER_STACK, || functions::ENV.parser().parse(text));
        let mut tree = parsed.map_err(|errors| {
            let first = errors
                .errors
                .first()
                .map(|error| (error.pos.1, error.msg.as_str()));
            let (at, cause) = first.unwrap_or_default();
            if cause.contains("Recursion limit") {
                return functions::too_deep();
            }
            // The rest lists every token that there is.
            let cause = cause
                .trim_start_matches("Syntax error: ")
                .split(" expecting ")
                .next();
            format!(
                "in the expression, at character {at}: {}{}",
                cause.unwrap_or_default(),
                hint(text)
            )
        })?;
        let survey = Arc::new(functions::prepare(&mut tree)?);
        let field = match &tree.expr {
            Expr::Ident(name) if name != WHOLE => Some(name.as_str().into()),
            _ => None,
        };
        Ok(Self {
            bound: Bound::of(&tree).map(Arc::new),
            tree: Arc::new(tree),
            field,
            survey,
        })
    }
}

#[inline]
fn within_limit(value: Datum) -> Result<Datum, Failure> {
    match size(&value) > LARGEST_RESULT {
        true => Err(Failure::reject(format_args!(
            "the expression's result is over {} MiB",
            LARGEST_RESULT >> 20
        ))),
        false => Ok(value),
    }
}

/// The bytes of its texts, and one for each item and field.
fn size(value: &Datum) -> usize {
    match value {
        Datum::Text(text) => text.len(),
        Datum::List(items) => items.iter().map(|item| 1 + size(item)).sum(),
        Datum::Map(record) => (record.fields().iter())
            .map(|(name, value)| 1 + name.len() + size(value))
            .sum(),
        _ => 0,
    }
}

/// For those who write SQL or Python.
fn hint(text: &str) -> &'static str {
    let is_foreign = |word: &str| ["=", "and", "or", "not", "<>"].contains(&&*word.to_lowercase());
    match text.split_whitespace().any(is_foreign) {
        true => "; the operators are `==`, `!=`, `&&`, `||` and `!`",
        false => "",
    }
}

impl Setting<Expression> {
    /// Checks that records with these fields can have all that it names.
    pub(crate) fn on(&self, fields: &Fields) -> Checked<Expression> {
        let references = self.tree.references();
        let mut names = references.variables();
        names.sort_unstable();
        for name in names
            .into_iter()
            .filter(|&name| name != WHOLE && !functions::is_built_in(name))
        {
            if fields.is_untyped(name) && self.survey.not_text.iter().any(|other| other == name) {
                return Err(self.mistake(format_args!("`{name}` is text, which equals no number or boolean; give it a type, in `parse`")));
            }
            let is_optional =
                fields.is_open && self.survey.optional.iter().any(|other| other == name);
            if !is_optional && fields.allow(name, self.place).is_err() {
                let problem = unknown("field", name, &fields.names);
                return Err(self.mistake(match self.field {
                    Some(_) => format!("{problem} (for the text itself, write \"'{name}'\")"),
                    None => problem,
                }));
            }
        }
        Ok(self.value.clone())
    }
}

/// A record, under the fields that a step has computed for it so far.
struct Scope<'a>(&'a Record, &'a [Field]);

impl Scope<'_> {
    #[inline(always)]
    fn get(&self, name: &Text) -> Option<&Datum> {
        let added = self.1.iter().find(|field| field.0 == *name);
        added.map(|field| &field.1).or_else(|| self.0.field(name))
    }
}

impl VariableResolver for Scope<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        Some(CowVal::Owned(match name {
            WHOLE => values::map(self.0.fields().iter().chain(self.1)),
            name => values::to_cel(self.get(&name.into())?),
        }))
    }
}

impl Expression {
    /// `added` are fields that the record is about to get.
    #[inline(always)]
    pub(crate) fn compute(&self, record: &Record, added: &[Field]) -> Result<Datum, Failure> {
        let scope = Scope(record, added);
        if let Some(value) = self.field.as_ref().and_then(|name| scope.get(name)) {
            return Ok(value.clone());
        } else if let Some(value) = self.bound.as_ref().and_then(|bound| bound.answer(&scope)) {
            return match value {
                Datum::Text(_) => within_limit(value),
                _ => Ok(value),
            };
        }
        self.interpret_with_room(&scope)
    }

    #[inline(never)]
    fn interpret_with_room(&self, scope: &Scope) -> Result<Datum, Failure> {
        let stack = self.survey.depth * STACK_OF_LEVEL;
        stacker::maybe_grow(stack, stack, || self.interpret(scope)).and_then(within_limit)
    }

    fn interpret(&self, scope: &Scope) -> Result<Datum, Failure> {
        let explain = |error| self.explain(error, scope);
        let mut context = functions::CONTEXT.new_inner_scope();
        context.set_variable_resolver(scope);
        // Only this way counts a loop's turns, and it is the slower.
        if self.survey.has_loop {
            growth::begin();
            let value = context.resolve(&self.tree).map_err(explain)?;
            return values::from_value(&value).map_err(Failure::reject);
        }
        let value = cel::Value::resolve_val(&self.tree, &context).map_err(explain)?;
        values::from_cel(&*value).map_err(Failure::reject)
    }

    #[inline]
    pub(crate) fn holds(&self, record: &Record) -> Result<bool, Failure> {
        if let Some(truth) = self
            .bound
            .as_ref()
            .and_then(|bound| bound.truth(&Scope(record, &[])))
        {
            return Ok(truth);
        }
        match self.compute(record, &[])? {
            Datum::Bool(truth) => Ok(truth),
            other => Err(Failure::reject(format_args!(
                "the condition gave {other}, and not true or false"
            ))),
        }
    }

    #[cold]
    fn explain(&self, error: ExecutionError, scope: &Scope<'_>) -> Failure {
        let references = self.tree.references();
        let is_null = |name: &&str| scope.get(&Text::from(*name)).is_some_and(Datum::is_null);
        Failure::reject(
            match (
                error,
                references.variables().into_iter().filter(is_null).min(),
            ) {
                (ExecutionError::UndeclaredReference(name), _) => {
                    format!(
                        "it has no field `{name}`; if it need not, ask `has(record.{name})` first"
                    )
                }
                (other, Some(name)) => {
                    format!("in the expression, where `{name}` is null: {other}")
                }
                (other, None) => format!("in the expression: {other}"),
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute(text: &str) -> Result<String, String> {
        let record = r#"{"n": 7, "price": 1.5, "type": "a-12", "none": null, "Unit Price": 2,
            "at": "2027-01-31T09:30:00Z", "user": {"tags": ["x", "y"]}}"#;
        let value =
            Expression::from_text(text)?.compute(&serde_json::from_str(record).unwrap(), &[]);
        value
            .map(|value| value.to_string())
            .map_err(|cause| cause.to_string())
    }

    #[test]
    fn expressions_compute_on_what_json_holds() {
        for (text, expected) in [
            ("n * price + 1", "11.5"),
            ("[n / 2, n / 2.0, n % 2, price - n]", "[3,3.5,1,-5.5]"),
            ("n > price && n == 7.0 && none == null", "true"),
            ("type + '!'", r#""a-12!""#),
            (
                "type.matches('^a-[0-9]+$') && !type.matches(user.tags[0])",
                "true",
            ),
            ("type.split('-')[1].size() + record['Unit Price']", "4"),
            ("has(record.other) ? other : record.?more.orValue(0)", "0"),
            ("user.tags.map(tag, tag.upperAscii())", r#"["X","Y"]"#),
            (
                "user.tags.filter(tag, tag != 'x').map(tag, true, [tag] + [n])",
                r#"[["y",7]]"#,
            ),
            (
                "user.tags.join('--').replace('-', '+', 1).replace('x', '')",
                r#""+-y""#,
            ),
            ("{'b': user, 'a': 1}", r#"{"a":1,"b":{"tags":["x","y"]}}"#),
            (
                "timestamp(at) + duration('90m')",
                r#""2027-01-31T11:00:00Z""#,
            ),
            ("timestamp(at).getHours('Asia/Tokyo')", "18"),
            ("math.round(price) + int('3')", "5.0"),
        ] {
            assert_eq!(compute(text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_result_has_a_limit_of_size() {
        let half = Datum::from("x".repeat(LARGEST_RESULT / 2 + 1).as_str());
        let record = Record::from_iter([(Text::from("half"), half)]);
        let compute = |text| Expression::from_text(text).unwrap().compute(&record, &[]);
        assert!(compute("half + '!'").is_ok());
        for text in ["half + half", "[half, {'a': half}]"] {
            let cause = compute(text).err().unwrap().to_string();
            assert!(cause.contains("result is over 64 MiB"), "{cause}");
        }
    }

    #[test]
    fn a_record_cannot_make_an_expression_build_without_limit() {
        let items = Datum::from(vec![Datum::from("a"); 50_000]);
        let note = Datum::from("x".repeat(1 << 20).as_str());
        let record = Record::from_iter([(Text::from("items"), items), (Text::from("note"), note)]);
        let compute = |text| Expression::from_text(text).unwrap().compute(&record, &[]);
        for (text, cause) in [
            ("items.map(item, {'note': note}).size()", "over 256 MiB"),
            ("note.replace('x', note).size()", "over 64 MiB"),
            ("items.join(note).size()", "over 64 MiB"),
        ] {
            let problem = compute(text).err().unwrap().to_string();
            assert!(problem.contains(cause), "{text}: {problem}");
        }
        // The first is quadratic unless its list grows in place.
        for (text, size) in [
            ("items.map(item, item).size()", 50_000),
            ("note.replace('y', note).size()", 1 << 20),
            ("note.replace('x', note, 1).size()", (2 << 20) - 1),
        ] {
            assert_eq!(compute(text), Ok(Datum::Int(size)), "{text}");
        }
    }

    #[test]
    fn what_cannot_be_computed_says_why() {
        for (text, cause) in [
            ("other > 1", "it has no field `other`"),
            ("type * 2", "(string, int)"),
            ("none * 2", "where `none` is null"),
            ("n / 0", "Division by zero"),
            ("price / 0", "JSON cannot hold"),
            (
                "lists.range(2000).map(a, lists.range(2000).all(b, true))",
                "iteration budget",
            ),
            ("n = 7", "the operators are"),
            ("n.frobnicate()", "no function `frobnicate`"),
            ("type.matches('(')", "unclosed group"),
        ] {
            let problem = compute(text).unwrap_err();
            assert!(problem.contains(cause), "{text}: {problem}");
        }
        assert!(compute(&"(".repeat(4000)).unwrap_err().contains("nested"));
        let sum = |terms| compute(&vec!["1"; terms].join("+"));
        assert_eq!(sum(60).unwrap(), "60");
        assert!(sum(80).unwrap_err().contains("nested"));
        assert!(sum(4000).unwrap_err().contains("nested"));
    }
}
