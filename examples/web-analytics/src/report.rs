//! The results, for people and for programs.

use std::cmp::Reverse;
use std::io::{self, Write};

use indicatif::HumanCount;
use rainband::Text;
use serde::{Serialize, Serializer};

use crate::topology::Results;

const TOP: usize = 10;

#[derive(Serialize)]
pub struct Report {
    visits: u64,
    rejected: u64,
    pages: Ranking,
    users: Ranking,
}

/// Counts, highest first.
struct Ranking(Vec<(Text, u64)>);

impl Report {
    pub fn new(results: &Results, rejected: u64) -> Self {
        Self {
            visits: results.totals.take().iter().sum(),
            rejected,
            pages: Ranking::new(results.pages.take()),
            users: Ranking::new(results.users.take()),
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
        self.users.write_top("Top users", out)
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
