//! `graph`.

use std::fmt::Write as _;

use clap::{Args, ValueEnum};
use rainband_core::Role;
use rainband_core::operate::{Node, Outline};

use crate::subject::Subject;
use crate::{Builder, Output, Problem, Purpose};

/// The options of `graph`.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Options<A: Args> {
    #[command(flatten)]
    subject: Subject<A>,
    /// The language to draw in
    #[arg(long, value_enum, default_value = "mermaid")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

impl<A: Args> Options<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        let outline = self.subject.build(builder, Purpose::Offline)?.outline()?;
        out.result(&outline, self.format.draw(&outline))
    }
}

impl Format {
    /// Nodes go by their numbers, as a name may hold anything.
    fn draw(self, outline: &Outline) -> String {
        let (start, end) = match self {
            Self::Mermaid => ("flowchart LR", ""),
            Self::Dot => ("digraph {\n    rankdir=LR", "\n}"),
        };
        let (nodes, mut text) = (&outline.components, start.to_owned());
        for (number, node) in nodes.iter().enumerate() {
            let _ = write!(text, "\n    n{number}{}", self.node(node));
        }
        for (to, node) in nodes.iter().enumerate() {
            for input in &node.inputs {
                let from = nodes
                    .iter()
                    .position(|node| node.name == input.from)
                    .unwrap_or(to);
                let words = [(input.stream, "default"), (input.grouping, "none")];
                let words = words.into_iter().filter(|(word, usual)| word != usual);
                let label = Vec::from_iter(words.map(|(word, _)| word)).join(", ");
                let _ = write!(text, "\n    {}", self.edge(from, to, &label));
            }
        }
        text + end
    }

    fn node(self, node: &Node) -> String {
        let label = self.quoted(&match node.tasks {
            1 => node.name.clone(),
            tasks => format!("{} ×{tasks}", node.name),
        });
        match (self, node.role, node.is_sink) {
            (Self::Mermaid, Role::Spout, _) => format!("([{label}])"),
            (Self::Mermaid, _, true) => format!("[({label})]"),
            (Self::Mermaid, ..) => format!("[{label}]"),
            (Self::Dot, Role::Spout, _) => format!(" [label={label}, shape=oval]"),
            (Self::Dot, _, true) => format!(" [label={label}, shape=cylinder]"),
            (Self::Dot, ..) => format!(" [label={label}, shape=box]"),
        }
    }

    fn edge(self, from: usize, to: usize, label: &str) -> String {
        match (self, label) {
            (Self::Mermaid, "") => format!("n{from} --> n{to}"),
            (Self::Mermaid, _) => format!("n{from} -->|{}| n{to}", self.quoted(label)),
            (Self::Dot, "") => format!("n{from} -> n{to}"),
            (Self::Dot, _) => format!("n{from} -> n{to} [label={}]", self.quoted(label)),
        }
    }

    /// Both languages take a character by its number, with which none can be taken for markup.
    fn quoted(self, text: &str) -> String {
        let escape = |c: char| match self {
            _ if c.is_alphanumeric() || " -_.,×".contains(c) => c.to_string(),
            Self::Mermaid => format!("#{};", u32::from(c)),
            Self::Dot => format!("&#{};", u32::from(c)),
        };
        format!("\"{}\"", String::from_iter(text.chars().map(escape)))
    }
}

#[cfg(test)]
mod tests {
    use rainband_core::Topology;
    use rainband_core::testing::Feed;

    use super::*;

    #[test]
    fn a_name_stays_text_in_both_languages() {
        let t = Topology::new();
        let numbers = t.threads(2).spout("a\"]<b>", Feed::of([1]).spout());
        numbers.key_by(|n| n).count("count").print("print");
        let outline = t.outline().unwrap();
        assert_eq!(
            Format::Mermaid.draw(&outline),
            "flowchart LR\n    n0([\"a#34;#93;#60;b#62;\"])\n    n1[\"count ×2\"]\n    \
             n2[(\"print ×2\")]\n    n0 -->|\"fields\"| n1\n    n1 --> n2"
        );
        let dot = Format::Dot.draw(&outline);
        assert!(dot.contains("n0 [label=\"a&#34;&#93;&#60;b&#62;\", shape=oval]"));
        assert!(dot.ends_with("n0 -> n1 [label=\"fields\"]\n    n1 -> n2\n}"));
    }
}
