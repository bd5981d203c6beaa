//! The results, for people and for programs.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use indicatif::HumanCount;
use rainband::Text;
use serde::{Serialize, Serializer};

use crate::hours::{Hour, Hours};
use crate::topology::Results;

const TOP: usize = 10;

#[derive(Serialize)]
pub struct Report {
    visits: u64,
    rejected: u64,
    pages: Ranking,
    users: Ranking,
    /// By their start, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    hours: Option<BTreeMap<String, Hour>>,
}

/// Counts, highest first.
struct Ranking(Vec<(Text, u64)>);

impl Report {
    pub fn new(results: &Results, hours: Option<&Hours>, rejected: u64) -> Self {
        let by_name = |hours: &Hours| {
            hours
                .take()
                .into_iter()
                .map(|(start, hour)| (start.to_string(), hour))
                .collect()
        };
        Self {
            visits: results.totals.take().iter().sum(),
            rejected,
            pages: Ranking::new(results.pages.take()),
            users: Ranking::new(results.users.take()),
            hours: hours.map(by_name),
        }
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        writeln!(out)
    }

    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let [users, pages] = [&self.users, &self.pages].map(|all| HumanCount(all.0.len() as u64));
        let (visits, rejected) = (HumanCount(self.visits), HumanCount(self.rejected));
        writeln!(
            out,
            "visits: {visits}, users: {users}, pages: {pages}, rejected lines: {rejected}"
        )?;
        self.pages.write_top("Top pages", out)?;
        self.users.write_top("Top users", out)?;
        let Some(hours) = &self.hours else {
            return Ok(());
        };
        writeln!(out, "\n{:<20}{:>14}{:>14}", "Hour", "visits", "users")?;
        for (start, hour) in hours {
            let [visits, users] = [hour.visits, hour.users].map(|n| HumanCount(n).to_string());
            writeln!(out, "{start:<20}{visits:>14}{users:>14}")?;
        }
        Ok(())
    }
}

impl Ranking {
    fn new(mut counts: Vec<(Text, u64)>) -> Self {
        counts.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
        Self(counts)
    }

    fn write_top(&self, title: &str, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "\n{title}")?;
        for (name, count) in self.0.iter().take(TOP) {
            // Visitors choose this text, and a terminal would obey its control characters.
            let name = name.replace(char::is_control, "\u{fffd}");
            writeln!(out, "{:>12}  {name}", HumanCount(*count).to_string())?;
        }
        Ok(())
    }
}

impl Serialize for Ranking {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, count)| (name, count)))
    }
}
