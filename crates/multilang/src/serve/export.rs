//! A topology as a Flux file, in which one command serves every component.

use rainband_core::operate::{Apart, Connection};
use rainband_core::{Role, Topology, TopologyError};
use serde_json::json;

use super::layout::{KEY, WHOLE};
use super::place::is_system;

pub(super) const TIMEOUT: &str = "topology.message.timeout.secs";
/// Storm has no limit unless it is given one.
const MOST_PENDING: usize = 10_000;

/// Storm's name for each connection. A stream's second reader gets a stream of its own, as it may
/// have another key.
pub(super) fn stream_names(apart: &Apart) -> Vec<String> {
    let name = |(at, connection): (usize, &Connection)| {
        let is_same =
            |other: &Connection| (other.from, other.stream) == (connection.from, connection.stream);
        match connection
            .to
            .filter(|_| apart.connections[..at].iter().any(is_same))
        {
            Some(reader) => format!("{}>{}", connection.stream, apart.pieces[reader].name),
            None => connection.stream.into(),
        }
    };
    apart.connections.iter().enumerate().map(name).collect()
}

/// The text of a Flux file for the topology. `command` must [`serve`](crate::serve()) the same
/// topology, and `name` is for one that has none. What Storm cannot guarantee is refused.
pub fn flux(topology: &Topology, name: &str, command: &[String]) -> Result<String, TopologyError> {
    let apart = topology.apart()?;
    if let Some(piece) = apart.pieces.iter().find(|piece| is_system(&piece.name)) {
        let (component, problem) = (
            piece.name.clone(),
            "Storm keeps names that start with `__` for itself".into(),
        );
        return Err(TopologyError::Component { component, problem });
    }
    let streams = Vec::from_iter(apart.connections.iter().zip(stream_names(&apart)));
    let streams = || {
        streams
            .iter()
            .filter_map(|(connection, name)| Some((connection, connection.to?, json!(name))))
    };
    // JSON's strings and lists are YAML too.
    let mut lines = vec![
        format!(
            "name: {}",
            json!(
                apart
                    .name
                    .as_deref()
                    .unwrap_or(name)
                    .replace(['/', '.', ':', '\\', ' '], "-")
            )
        ),
        "config:".into(),
        "  topology.workers: 1".into(),
        format!(
            "  {TIMEOUT}: {}",
            (apart.timeout.as_secs_f64().ceil() as i32)
        ),
    ];
    for (role, list, class) in [
        (Role::Spout, "spouts", "Spout"),
        (Role::Bolt, "bolts", "Bolt"),
    ] {
        let pieces = Vec::from_iter(
            apart
                .pieces
                .iter()
                .enumerate()
                .filter(|(_, piece)| piece.role == role),
        );
        lines.push(format!(
            "{list}:{}",
            if pieces.is_empty() { " []" } else { "" }
        ));
        for (at, piece) in pieces {
            lines.push(format!("  - id: {}", json!(piece.name)));
            lines.push(format!(
                "    className: org.apache.storm.flux.wrappers.{list}.FluxShell{class}"
            ));
            lines.push(format!("    constructorArgs: [{}]", json!(command)));
            lines.push(format!("    parallelism: {}", piece.tasks));
            let mut methods = Vec::from_iter(
                streams()
                    .filter(|(connection, ..)| connection.from == at)
                    .map(|(connection, _, name)| {
                        let fields = if connection.grouping == "fields" {
                            json!([WHOLE, KEY])
                        } else {
                            json!([WHOLE])
                        };
                        format!("      - {{name: setNamedStream, args: [{name}, {fields}]}}")
                    }),
            );
            if role == Role::Spout {
                let most = piece.max_pending.min(MOST_PENDING);
                methods.push(format!("      - {{name: addComponentConfig, args: [topology.max.spout.pending, {most}]}}"));
            }
            lines.extend((!methods.is_empty()).then(|| "    configMethods:".into()));
            lines.append(&mut methods);
        }
    }
    lines.push(format!(
        "streams:{}",
        if streams().next().is_none() {
            " []"
        } else {
            ""
        }
    ));
    for (connection, to, name) in streams() {
        let kind = match connection.grouping {
            "shuffle" => "SHUFFLE".into(),
            "none" => "LOCAL_OR_SHUFFLE".into(),
            "all" => "ALL".into(),
            "global" | "batch global" => "GLOBAL".into(),
            "fields" => format!("FIELDS, args: [{KEY}]"),
            // The sender's own code chooses.
            _ => "DIRECT".into(),
        };
        let [from, to] = [connection.from, to].map(|at| json!(apart.pieces[at].name));
        lines.push(format!(
            "  - {{from: {from}, to: {to}, grouping: {{type: {kind}, streamId: {name}}}}}"
        ));
    }
    Ok(lines.join("\n") + "\n")
}
