//! `test`: the file of cases, and the report on them.

mod compare;

use std::path::PathBuf;

use clap::Args;
use rainband_core::operate::{Node, Outline};
use rainband_core::testing::{Outcome, Rehearsal};
use rainband_core::{Role, Topology};
use rainband_yaml::{Document, Mistake, Named, Placed, unknown};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::output::{count, harmless};
use crate::{Builder, Output, Problem, Purpose};

/// The options of `test`.
#[derive(Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub struct Options<A: Args> {
    #[command(flatten)]
    arguments: A,
    /// The file of tests [default: the topology's name, ending in .test.yaml]
    #[arg(long, value_name = "FILE")]
    tests: Option<PathBuf>,
    /// Only the tests with this in their names
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    only: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    input: Named<Vec<Value>>,
    #[serde(default)]
    tables: Named<Vec<Row>>,
    output: Named<Vec<Value>>,
    #[serde(default)]
    dead_letters: usize,
    #[serde(default)]
    ignore: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    key: Value,
    value: Value,
}

#[derive(Serialize)]
struct Verdict<'a> {
    name: &'a str,
    passed: bool,
    problems: Vec<String>,
}

impl<A: Args> Options<A> {
    pub(crate) fn execute(self, builder: &dyn Builder<A>, out: &mut Output) -> Result<(), Problem> {
        let build = || {
            // With one task for each component, results do not depend on the machine.
            let topology = Topology::new();
            topology.threads(1);
            builder
                .build(&self.arguments, Purpose::Offline, &topology)
                .map(|()| topology)
        };
        let outline = build()?.outline()?;
        let file = self
            .tests
            .clone()
            .unwrap_or_else(|| builder.tests(&self.arguments));
        let document = Document::read(&file)?;
        let Named(mut cases) = document.parse::<Named<Case>>()?;
        for (_, case) in &cases {
            case.check_names(&outline)
                .map_err(|mistake| document.locate(mistake))?;
        }
        cases.retain(|(name, _)| name.contains(&self.only));
        if cases.is_empty() {
            return Err(document
                .locate(Mistake::new("it has no test to run"))
                .into());
        }
        let mut verdicts = Vec::new();
        for (name, case) in &cases {
            let outcome = case.rehearsal().run(build()?);
            let problems = outcome.map_or_else(
                |error| vec![error.to_string()],
                |outcome| case.judge(&outcome),
            );
            verdicts.push(Verdict {
                name,
                passed: problems.is_empty(),
                problems,
            });
        }
        report(&verdicts, out)
    }
}

impl Case {
    fn check_names(&self, outline: &Outline) -> Result<(), Mistake> {
        let check = |what: &str, name: &Placed<String>, fits: fn(&&Node) -> bool| {
            let known = || {
                outline
                    .components
                    .iter()
                    .filter(fits)
                    .map(|node| &node.name)
            };
            match known().any(|known| *known == **name) {
                true => Ok(()),
                false => Err(name.place.mistake(unknown(what, name, known()))),
            }
        };
        (self.input.iter())
            .try_for_each(|(name, _)| check("source", name, |node| node.role == Role::Spout))?;
        (self.tables.iter())
            .try_for_each(|(name, _)| check("step", name, |node| node.role == Role::Bolt))?;
        (self.output.iter()).try_for_each(|(name, _)| check("sink", name, |node| node.is_sink))
    }

    fn rehearsal(&self) -> Rehearsal {
        let mut rehearsal = Rehearsal::default();
        for (source, items) in self.input.iter() {
            rehearsal.input.insert(source.value.clone(), items.clone());
        }
        for (step, rows) in self.tables.iter() {
            let rows = rows.iter().map(|row| (row.key.clone(), row.value.clone()));
            rehearsal.tables.insert(step.value.clone(), rows.collect());
        }
        rehearsal
    }

    fn judge(&self, outcome: &Outcome) -> Vec<String> {
        let mut problems = Vec::new();
        for (sink, expected) in self.output.iter() {
            let (missing, extra) =
                compare::difference(expected, &outcome.output[&**sink], &self.ignore);
            problems.extend(
                missing
                    .iter()
                    .map(|record| format!("`{}` did not get {record}", **sink)),
            );
            problems.extend(
                extra
                    .iter()
                    .map(|record| format!("`{}` also got {record}", **sink)),
            );
        }
        let (letters, expected) = (&outcome.dead_letters, self.dead_letters);
        if letters.len() != expected {
            problems.push(format!(
                "there were {}, and not {expected}",
                count(letters.len(), "dead letter")
            ));
            problems.extend(letters.iter().map(|letter| {
                format!(
                    "`{}` rejected {}: {}",
                    letter.component, letter.content, letter.cause
                )
            }));
        }
        problems
    }
}

fn report(verdicts: &[Verdict<'_>], out: &mut Output) -> Result<(), Problem> {
    let mut text = String::new();
    for Verdict {
        name,
        passed,
        problems,
    } in verdicts
    {
        text += &format!("{} {name}\n", if *passed { "ok    " } else { "FAILED" });
        text.extend(problems.iter().map(|problem| format!("       {problem}\n")));
    }
    let passed = verdicts.iter().filter(|verdict| verdict.passed).count();
    let failed = verdicts.len() - passed;
    let json = json!({ "passed": passed, "failed": failed, "tests": verdicts });
    let printed = out.result(
        &json,
        harmless(format_args!("{text}{passed} passed, {failed} failed")),
    );
    if failed > 0 {
        Err(Problem::Reported)
    } else {
        printed
    }
}
