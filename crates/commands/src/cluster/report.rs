//! A cluster's answers, for people.

use console::Alignment::{self, Left, Right};
use rainband_cluster::model::{
    ClusterView, MemberView, NodeView, Outcome, TopologyView, WorkerView,
};
use rainband_console::cluster::Drained;

use crate::output::{harmless, one_line, say};
use crate::{Output, Problem, table};

/// Of a digest, so many characters tell one version from another.
const SHOWN_OF_CODE: usize = 12;

type Column<'a, Row> = (&'a str, Alignment, &'a dyn Fn(&Row) -> String);

/// A column that is empty in every row is left out.
fn tabulate<Row>(rows: &[Row], columns: &[Column<Row>]) -> String {
    let columns = columns.iter().filter_map(|&(heading, alignment, cell)| {
        let cells = rows
            .iter()
            .map(|row| Some(one_line(&cell(row))).filter(|it| !it.is_empty()));
        Some((alignment, table::column(heading, cells)?))
    });
    table::lines(columns).join("\n")
}

pub(super) fn topologies(view: &ClusterView, out: &mut Output) -> Result<(), Problem> {
    let nodes = |it: &TopologyView| {
        let mut nodes = Vec::from_iter(it.workers.iter().filter_map(|it| it.node.clone()));
        nodes.sort();
        nodes.dedup();
        nodes.join(", ")
    };
    let mut text = match &*view.topologies {
        [] => "There are no topologies. The command `submit` adds one.".into(),
        all => tabulate(
            all,
            &[
                ("topology", Left, &|it| it.name.clone()),
                ("status", Left, &|it| {
                    format!("{:?}", it.status).to_lowercase()
                }),
                ("workers", Right, &|it| it.workers.len().to_string()),
                ("tasks", Right, &|it| {
                    it.parallelism.values().sum::<usize>().to_string()
                }),
                ("code", Left, &|it| {
                    it.code.chars().take(SHOWN_OF_CODE).collect()
                }),
                ("nodes", Left, &nodes),
            ],
        ),
    };
    for topology in &view.topologies {
        let trouble = topology.trouble.iter();
        text.extend(trouble.map(|it| harmless(format_args!("\n\n{}: {it}", topology.name))));
    }
    whole(view, text, out)
}

pub(super) fn nodes(view: &ClusterView, out: &mut Output) -> Result<(), Problem> {
    let role = |it: &NodeView| {
        let leads = (view.leader.as_ref() == Some(&it.name)).then_some("leader");
        let roles = leads.into_iter().chain(it.is_drained.then_some("drained"));
        Vec::from_iter(roles).join(", ")
    };
    let mut text = tabulate(
        &view.nodes,
        &[
            ("node", Left, &|it| it.name.clone()),
            ("role", Left, &role),
            ("cores", Right, &|it| it.cores.to_string()),
            ("workers", Right, &|it| it.workers.to_string()),
            ("address", Left, &|it| it.url.clone()),
        ],
    );
    if !view.members.is_empty() {
        text += "\n\n";
        text += &members(&view.members);
    }
    whole(view, text, out)
}

fn members(members: &[MemberView]) -> String {
    let facts = |it: &MemberView| {
        let facts = it.status.iter().flat_map(|status| &status.facts);
        Vec::from_iter(facts.map(|(title, value)| format!("{title} {value}"))).join(", ")
    };
    let trouble = |it: &MemberView| {
        let trouble = it.status.as_ref().and_then(|it| it.trouble.clone());
        trouble.unwrap_or_default()
    };
    tabulate(
        members,
        &[
            ("group", Left, &|it| it.group.clone()),
            ("member", Left, &|it| it.name.clone()),
            ("status", Left, &facts),
            ("trouble", Left, &trouble),
        ],
    )
}

fn whole(view: &ClusterView, text: String, out: &mut Output) -> Result<(), Problem> {
    if !view.is_current {
        say(format_args!(
            "warn: {} does not reach ZooKeeper, so this is what it last saw",
            view.node
        ));
    } else if view.leader.is_none() {
        say("warn: no node leads just now, so nothing is scheduled");
    }
    out.result(view, text)
}

pub(super) fn with_notes(heading: String, notes: &[String]) -> String {
    harmless([&[heading], notes].concat().join("\n"))
}

/// With the tasks of each worker.
pub(super) fn outcome(heading: String, outcome: &Outcome, out: &mut Output) -> Result<(), Problem> {
    let tasks = |worker: &WorkerView| {
        let tasks = worker.tasks.iter().filter(|(_, tasks)| !tasks.is_empty());
        let tasks = tasks.map(|(name, tasks)| format!("{name} x{}", tasks.len()));
        Vec::from_iter(tasks).join(", ")
    };
    let workers = Vec::from_iter(outcome.topology.workers.iter().enumerate());
    let mut text = with_notes(heading, &outcome.notes);
    if !workers.is_empty() {
        text += "\n\n";
        text += &tabulate(
            &workers,
            &[
                ("worker", Left, &|(index, _)| index.to_string()),
                ("node", Left, &|(_, it)| it.node.clone().unwrap_or_default()),
                ("tasks", Left, &|(_, it)| tasks(it)),
            ],
        );
    }
    out.result(outcome, text)
}

pub(super) fn drained(drained: &Drained, out: &mut Output) -> Result<(), Problem> {
    let heading = match drained.is_drained {
        true => format!(
            "`{}` is drained: its workers go to other nodes.",
            drained.node
        ),
        false => format!("`{}` takes workers again.", drained.node),
    };
    out.result(drained, with_notes(heading, &drained.notes))
}
