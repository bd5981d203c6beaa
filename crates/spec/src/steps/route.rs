//! `route`.

use std::mem::take;

use rainband_core::{Failure, StreamId};
use rainband_yaml::{Place, Placed};

use super::Built;
use crate::expression::Expression;
use crate::lane::Lane;
use crate::syntax::{Checked, Mapping, Setting};

const OTHER: &str = "other";

pub(super) fn build<'t>(
    name: &Placed<String>,
    input: &Lane<'t>,
    given: &Mapping<Setting<Expression>>,
    is_read: &dyn Fn(&str) -> bool,
) -> Checked<Built<'t>> {
    let mut routes = Vec::new();
    for (route, condition) in given.iter() {
        if [OTHER, "default"].contains(&route.as_str()) {
            let name = &name.value;
            return Err(route.place.mistake(format_args!(
                "choose another name; `{name}.{OTHER}` has what fits no route"
            )));
        }
        // A stream's name lasts as long as the program.
        routes.push((
            StreamId::new(route.value.clone().leak()),
            condition.on(&input.fields)?,
        ));
    }
    let ids = Vec::from_iter(routes.iter().map(|route| route.0));
    let (rest, unrouted) = (
        is_read(OTHER),
        format!("it fits no route, and nothing reads `{}.{OTHER}`", **name),
    );
    let stream = input.each(name, move |record, out| {
        for (id, condition) in &routes {
            if condition.holds(record)? {
                out.emit_to(*id, take(record));
                return Ok(());
            }
        }
        rest.then(|| out.emit(take(record)))
            .ok_or_else(|| Failure::reject(&unrouted))
    });
    let named = given.iter().zip(ids).map(|((route, _), id)| {
        (
            route.value.clone(),
            route.place,
            input.on(stream.stream(id)),
        )
    });
    let other = (OTHER.into(), Place::default(), input.on(stream));
    Ok(Built {
        main: None,
        named: named.chain([other]).collect(),
    })
}
