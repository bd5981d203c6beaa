//! Limits what can outgrow its input by any factor: the lists that loops make, `replace` and `join`.
//!
//! With those a record of a few megabytes could fill the memory before there is a result to measure.

use std::cell::Cell;

use cel::common::ast::{CallExpr, Expr, operators};
use cel::common::types::{
    CelBytes, CelInt, CelList, CelMap, CelOptional, CelString, DYN_TYPE, INT_TYPE, LIST_TYPE,
    STRING_TYPE,
};
use cel::common::value::Val;
use cel::{DeclarationError, Env, ExecutionError, IdedExpr};

use super::LARGEST_RESULT;
use super::functions::{Arguments, ENV, Outcome};

/// Of all that the loops in one evaluation add to their lists.
const MOST_KEPT: usize = 4 * LARGEST_RESULT;
/// About what a value takes besides its content.
const VALUE_BYTES: usize = 32;

/// No expression can name these.
const KEEP: &str = "@keep";
const REPLACE: &str = "replace()";
const JOIN: &str = "join()";

thread_local! {
    static KEPT: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(KEEP, KEEP, vec![DYN_TYPE], keep)?;
    for (id, given) in [
        ("all", vec![STRING_TYPE, STRING_TYPE]),
        ("first", vec![STRING_TYPE, STRING_TYPE, INT_TYPE]),
    ] {
        env.add_member_overload(REPLACE, id, STRING_TYPE, given, replace)?;
    }
    env.add_member_overload(JOIN, JOIN, LIST_TYPE, vec![STRING_TYPE], join)
}

/// Puts a check into a call that needs one, and returns whether it did.
pub(super) fn guard(call: &mut CallExpr) -> bool {
    match (call.func_name.as_str(), &mut call.args[..]) {
        ("replace", _) => call.func_name = REPLACE.into(),
        ("join", [_]) => call.func_name = JOIN.into(),
        // The step of `map` or `filter`. Only with its own `+` does CEL append in place.
        (operators::ADD, [so_far, added]) => match (&so_far.expr, &mut added.expr) {
            (Expr::Ident(name), Expr::List(added)) if name.starts_with('@') => {
                added.elements.iter_mut().for_each(pass_through_keep);
            }
            _ => return false,
        },
        _ => return false,
    }
    true
}

fn pass_through_keep(item: &mut IdedExpr) {
    let inner = std::mem::take(item);
    item.id = inner.id;
    item.expr = Expr::Call(CallExpr {
        func_name: KEEP.into(),
        target: None,
        args: vec![inner],
    });
}

/// Comes before the evaluation of an expression with loops.
pub(super) fn begin() {
    KEPT.set(0);
}

fn keep<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let item = arguments.pop().expect("it was declared with one");
    KEPT.set(KEPT.get().saturating_add(weigh(&*item)));
    match KEPT.get() > MOST_KEPT {
        true => Err(too_large("map", MOST_KEPT)),
        false => Ok(item),
    }
}

fn weigh(value: &dyn Val) -> usize {
    let content = if let Some(list) = value.downcast_ref::<CelList<'_>>() {
        list.inner().iter().map(|item| weigh(&**item)).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap<'_>>() {
        (map.inner().iter())
            .map(|(key, value)| weigh(key.inner()) + weigh(&**value))
            .sum()
    } else if let Some(optional) = value.downcast_ref::<CelOptional<'_>>() {
        optional.inner().map_or(0, weigh)
    } else if let Some(bytes) = value.downcast_ref::<CelBytes<'_>>() {
        bytes.inner().len()
    } else {
        text(value).len()
    };
    VALUE_BYTES + content
}

fn text<'b>(value: &'b (dyn Val + '_)) -> &'b str {
    (value.downcast_ref::<CelString<'_>>()).map_or("", |text| text.inner())
}

fn replace<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let [whole, old, new] = [0, 1, 2].map(|at| text(&*arguments[at]));
    let most = (arguments.get(3))
        .and_then(|most| usize::try_from(*most.downcast_ref::<CelInt>()?.inner()).ok());
    let length = |times: usize| {
        let gain = new.len().saturating_sub(old.len());
        gain.saturating_mul(times).saturating_add(whole.len())
    };
    // Most texts are too short for their matches to need counting.
    let is_too_large = length(whole.len() + 1) > LARGEST_RESULT
        && length(whole.matches(old).take(most.unwrap_or(usize::MAX)).count()) > LARGEST_RESULT;
    call_unless(is_too_large, "replace", arguments)
}

fn join<'b, 'v>(arguments: Arguments<'b, 'v>) -> Outcome<'b, 'v> {
    let items = (arguments[0].downcast_ref::<CelList<'_>>()).map_or(0, |list| list.inner().len());
    let added = (items.saturating_sub(1)).saturating_mul(text(&*arguments[1]).len());
    call_unless(added > LARGEST_RESULT, "join", arguments)
}

fn call_unless<'b, 'v>(
    is_too_large: bool,
    name: &str,
    arguments: Arguments<'b, 'v>,
) -> Outcome<'b, 'v> {
    if is_too_large {
        return Err(too_large(name, LARGEST_RESULT));
    }
    let own = (ENV.function(name)).and_then(|all| all.find_overload(true, &arguments));
    own.expect("ours are declared as CEL's own are")(arguments)
}

fn too_large(function: &str, limit: usize) -> ExecutionError {
    ExecutionError::function_error(function, format!("it builds over {} MiB", limit >> 20))
}
