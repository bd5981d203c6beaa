//! Figures as they stand in a sentence.

use std::time::Duration;

use rainband_core::Role;
use rainband_core::operate::ComponentView;

pub(super) fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..300 => format!("{seconds} s"),
        seconds @ ..18_000 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}

pub(super) fn percent(share: f64) -> String {
    match 100.0 * share.min(1.0) {
        ..0.1 => "under 0.1%".into(),
        percent @ ..10.0 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

/// Such as "sink `store`".
pub(super) fn titled(component: &ComponentView) -> String {
    let title = match component.node.role {
        _ if component.node.is_sink => "sink",
        _ if component.is_function => "function",
        Role::Spout => "source",
        Role::Bolt => "bolt",
    };
    format!("{title} `{}`", component.node.name)
}

/// What follows a colon. The list of errors has all of a long cause.
pub(super) fn because(cause: Option<&str>) -> String {
    const LONGEST: usize = 300;
    // Of a traceback, the last line is what says most.
    let line = cause.and_then(|cause| match cause.starts_with("Traceback") {
        true => cause.lines().last(),
        false => cause.lines().next(),
    });
    line.map_or(String::new(), |line| match line.len() {
        ..=LONGEST => format!(": {line}"),
        _ => format!(": {}…", &line[..line.floor_char_boundary(LONGEST)]),
    })
}
