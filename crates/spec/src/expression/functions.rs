//! What expressions can call: CEL's library with its usual extensions, and two changes.
//!
//! Arithmetic takes an integer with a double, since one JSON field holds `10` and then `10.5`. And
//! `matches` keeps its compiled patterns.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};
use cel::common::types::{CelBool, CelDouble, CelInt, CelString, CelUInt, DYN_TYPE, STRING_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, RuntimeOptions, extensions};
use regex::Regex;

use super::growth;
use super::survey::Survey;

const DEEPEST: usize = 64;
/// Of the loops in one evaluation, which a record's own lists could make long.
const MOST_ITERATIONS: u64 = 1_000_000;
const MOST_PATTERNS: usize = 256;
const MATCHES: &str = "matches";

pub(super) type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
pub(super) type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(super) static ENV: LazyLock<Arc<Env>> =
    LazyLock::new(|| Arc::new(env().expect("no name is declared twice")));
pub(super) static CONTEXT: LazyLock<Context<'static, 'static>> =
    LazyLock::new(|| Context::with_env(ENV.clone()));

macro_rules! arithmetic {
    ($($operator:ident $name:literal: $accessor:ident.$method:ident;)*) => {
        /// Each operator, with the function that takes its place.
        const ARITHMETIC: &[(&str, &str, cel::common::functions::Function)] = &[$((
            operators::$operator,
            $name,
            |arguments| {
                let [left, right] = promoted(arguments);
                let result = left.$accessor().map(|left| left.$method(&*right));
                match result {
                    Some(Ok(value)) => Ok(CowVal::Owned(value.into_owned())),
                    Some(Err(error @ (ExecutionError::DivisionByZero(_) | ExecutionError::Overflow(..)))) => Err(error),
                    _ => {
                        let types = [&left, &right].map(|value| value.get_type().name().to_owned());
                        Err(ExecutionError::no_such_overload($name, types.into()))
                    }
                }
            },
        )),*];
    };
}

arithmetic! {
    ADD "+": as_adder.add;
    SUBSTRACT "-": as_subtractor.sub;
    MULTIPLY "*": as_multiplier.mul;
    DIVIDE "/": as_divider.div;
}

fn env() -> Result<Env, DeclarationError> {
    let mut env = Env::stdlib();
    for extension in [
        extensions::strings,
        extensions::math,
        extensions::lists,
        extensions::encoders,
        extensions::network,
    ] {
        extension(&mut env)?;
    }
    for &(_, name, function) in ARITHMETIC {
        env.add_overload(name, name, vec![DYN_TYPE, DYN_TYPE], function)?;
    }
    env.add_member_overload(MATCHES, MATCHES, STRING_TYPE, vec![STRING_TYPE], matches)?;
    growth::declare(&mut env)?;
    env.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    Ok(env)
}

/// Two numbers of different types as doubles, and anything else as it is.
fn promoted<'b, 'v>(arguments: Arguments<'b, 'v>) -> [CowVal<'b, 'v>; 2] {
    let number = |value: &dyn Val| {
        (value
            .downcast_ref::<CelDouble>()
            .map(|number| *number.inner()))
        .or_else(|| {
            value
                .downcast_ref::<CelInt>()
                .map(|number| *number.inner() as f64)
        })
        .or_else(|| {
            value
                .downcast_ref::<CelUInt>()
                .map(|number| *number.inner() as f64)
        })
    };
    let both: [_; 2] = arguments.try_into().expect("it was declared with two");
    let has_double = both
        .iter()
        .any(|value| value.downcast_ref::<CelDouble>().is_some());
    match (has_double, number(&*both[0]), number(&*both[1])) {
        (true, Some(a), Some(b)) => [a, b].map(|number| CowVal::owned(CelDouble::from(number))),
        _ => both,
    }
}

fn matches<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    thread_local! {
        static PATTERNS: RefCell<HashMap<String, Regex>> = RefCell::default();
    }
    let [text, pattern] = [0, 1].map(|at| {
        arguments[at]
            .downcast_ref::<CelString<'_>>()
            .map_or("", |text| text.inner())
    });
    PATTERNS.with_borrow_mut(|patterns| {
        let is_match = match patterns.get(pattern) {
            Some(regex) => regex.is_match(text),
            None => {
                if patterns.len() >= MOST_PATTERNS {
                    patterns.clear();
                }
                let regex = Regex::new(pattern)
                    .map_err(|error| ExecutionError::function_error(MATCHES, error))?;
                patterns
                    .entry(pattern.into())
                    .or_insert(regex)
                    .is_match(text)
            }
        };
        Ok(CowVal::owned(CelBool::from(is_match)))
    })
}

/// Whether a name means something without a record: a type, or the first part of a function's name.
pub(super) fn is_built_in(name: &str) -> bool {
    [
        "base64", "cidr", "ip", "lists", "math", "optional", "strings",
    ]
    .contains(&name)
        || ENV.types().find_type(name).is_some()
}

/// Puts our arithmetic and limits in, and finds the calls that could never work.
pub(super) fn prepare(tree: &mut IdedExpr) -> Result<Survey, String> {
    let mut survey = Survey::default();
    prepare_within(tree, DEEPEST, &mut survey).map(|()| survey)
}

fn prepare_within(tree: &mut IdedExpr, depth: usize, survey: &mut Survey) -> Result<(), String> {
    let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
    survey.depth = survey.depth.max(DEEPEST - depth);
    survey.note(&tree.expr);
    let parts: Vec<&mut IdedExpr> = match &mut tree.expr {
        Expr::Call(call) => {
            if !growth::guard(call) {
                prepare_call(call)?;
            }
            call.target
                .as_deref_mut()
                .into_iter()
                .chain(&mut call.args)
                .collect()
        }
        Expr::Comprehension(each) => {
            vec![
                &mut each.iter_range,
                &mut each.accu_init,
                &mut each.loop_cond,
                &mut each.loop_step,
                &mut each.result,
            ]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(_) => Vec::new(),
            })
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        _ => Vec::new(),
    };
    parts
        .into_iter()
        .try_for_each(|part| prepare_within(part, depth, survey))
}

fn prepare_call(call: &mut CallExpr) -> Result<(), String> {
    let name = &mut call.func_name;
    let qualified = match call.target.as_deref().map(|target| &target.expr) {
        Some(Expr::Ident(space)) => format!("{space}.{name}"),
        _ => String::new(),
    };
    if let Some(&(_, ours, _)) = ARITHMETIC.iter().find(|(operator, ..)| operator == name) {
        *name = ours.into();
    } else if let (
        MATCHES,
        [
            IdedExpr {
                expr: Expr::Literal(LiteralValue::String(pattern)),
                ..
            },
        ],
    ) = (&**name, &call.args[..])
    {
        Regex::new(pattern).map_err(|error| error.to_string())?;
    } else if name.starts_with(char::is_alphabetic)
        && !name.contains('@')
        && !is_function(name)
        && !is_function(&qualified)
    {
        return Err(format!("there is no function `{name}`"));
    }
    Ok(())
}

/// The interpreter has `or` and `orValue` in itself.
fn is_function(name: &str) -> bool {
    ENV.function(name).is_some() || ["or", "orValue"].contains(&name)
}

pub(super) fn too_deep() -> String {
    format!("the expression is nested over {DEEPEST} deep")
}
