//! A made-up access log in Apache's combined format, and the true counts for it.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::Deserialize;

const BYTES: usize = 1_000_000_000;
const CLIENTS: usize = 100_000;
const PAGES: usize = 10_000;
const REQUESTS_PER_SECOND: u64 = 50;
const STATUSES: [u16; 8] = [200, 200, 200, 200, 200, 200, 304, 404];
const AGENTS: [&str; 4] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "Mozilla/5.0 (compatible; ExampleBot/2.1; +https://example.org/bot.html)",
];

/// Visits by the rank of the client, and of the page.
pub struct Weblog {
    by_client: Vec<u32>,
    by_page: Vec<u32>,
    /// Of the requests that are not for static files.
    pub by_status: BTreeMap<u16, u64>,
}

impl Weblog {
    /// Writes the same log every time, which also leaves it in the page cache.
    pub fn write(path: &Path) -> Result<Self> {
        Self::write_at_least(BYTES, path)
    }

    fn write_at_least(bytes: usize, path: &Path) -> Result<Self> {
        let mut log = Self {
            by_client: vec![0; CLIENTS],
            by_page: vec![0; PAGES],
            by_status: BTreeMap::new(),
        };
        let targets: Vec<String> = (0..PAGES).map(target).collect();
        let mut random = Rng::with_seed(1);
        let mut file = BufWriter::with_capacity(1 << 18, File::create(path)?);
        let (mut line, mut lines, mut written) = (Vec::new(), 0, 0);
        while written < bytes {
            let (client, page) = (zipf(&mut random, CLIENTS), zipf(&mut random, PAGES));
            log.by_client[client] += 1;
            log.by_page[page] += 1;
            let status = STATUSES[random.usize(..STATUSES.len())];
            *log.by_status.entry(status).or_default() +=
                u64::from(!targets[page].starts_with("/static/"));
            line.clear();
            writeln!(
                line,
                r#"{} - - [{}] "GET {} HTTP/1.1" {} {} "https://example.com{}" "{}""#,
                address(client),
                timestamp(lines / REQUESTS_PER_SECOND),
                targets[page],
                status,
                random.u32(200..200_000),
                targets[zipf(&mut random, PAGES)],
                AGENTS[client % AGENTS.len()],
            )?;
            file.write_all(&line)?;
            lines += 1;
            written += line.len();
        }
        // Otherwise the write-back would run during a measurement.
        file.into_inner()?.sync_all()?;
        Ok(log)
    }

    pub fn visits(&self) -> u64 {
        self.by_page.iter().copied().map(u64::from).sum()
    }

    /// Checks the output of `web-analytics --json`.
    pub fn check_every_count(&self, json: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Counts<'a> {
            visits: u64,
            rejected: u64,
            #[serde(borrow)]
            users: HashMap<&'a str, u32>,
            pages: HashMap<&'a str, u32>,
        }
        let counts: Counts = serde_json::from_str(json)?;
        ensure!(
            counts.rejected == 0,
            "{} lines were rejected",
            counts.rejected
        );
        self.check(&Summary {
            visits: counts.visits,
            users: counts.users.len(),
            pages: counts.pages.len(),
        })?;
        check_counts(&counts.users, &self.by_client, address)?;
        check_counts(&counts.pages, &self.by_page, target)
    }

    /// Checks a report that has only the numbers of visits, users and pages.
    pub fn check_summary(&self, json: &str) -> Result<()> {
        self.check(&serde_json::from_str(json)?)
    }

    fn check(&self, reported: &Summary) -> Result<()> {
        let seen = |counts: &[u32]| counts.iter().filter(|&&count| count > 0).count();
        let truth = Summary {
            visits: self.visits(),
            users: seen(&self.by_client),
            pages: seen(&self.by_page),
        };
        ensure!(*reported == truth, "expected {truth:?}, got {reported:?}");
        Ok(())
    }
}

#[derive(Debug, PartialEq, Deserialize)]
struct Summary {
    visits: u64,
    users: usize,
    pages: usize,
}

fn check_counts(
    reported: &HashMap<&str, u32>,
    truth: &[u32],
    key_of: fn(usize) -> String,
) -> Result<()> {
    for (rank, &expected) in truth.iter().enumerate() {
        let key = key_of(rank);
        let count = reported.get(key.as_str()).copied().unwrap_or(0);
        ensure!(count == expected, "{key}: expected {expected}, got {count}");
    }
    Ok(())
}

/// A rank below `bound`, drawn with a chance of about 1 / (rank + 1).
fn zipf(random: &mut Rng, bound: usize) -> usize {
    (((bound + 1) as f64).powf(random.f64()) as usize).min(bound) - 1
}

/// Multiplying by an odd number scatters the ranks and keeps them distinct.
fn address(client: usize) -> String {
    Ipv4Addr::from((client as u32 + 1).wrapping_mul(0x9e37_79b1)).to_string()
}

fn target(page: usize) -> String {
    match page % 4 {
        0 => format!("/products/{page}"),
        1 => format!("/static/images/gallery/photo-{page}.jpg"),
        2 => format!("/blog/2025/notes-on-stream-processing-part-{page}.html"),
        _ => format!("/search?q=item+{page}&sort=price"),
    }
}

fn timestamp(second: u64) -> String {
    let (day, hour, minute) = (1 + second / 86_400, second / 3600 % 24, second / 60 % 60);
    format!(
        "{day:02}/Mar/2025:{hour:02}:{minute:02}:{:02} +0000",
        second % 60
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_counts_in_the_file_pass_the_check() -> Result<()> {
        let directory = xshell::Shell::new()?.create_temp_dir()?;
        let path = directory.path().join("access.log");
        let log = Weblog::write_at_least(100_000, &path)?;
        let text = std::fs::read_to_string(path)?;
        let count_field = |index| {
            let mut counts = HashMap::<&str, u32>::new();
            for key in text.lines().filter_map(|line| line.split(' ').nth(index)) {
                *counts.entry(key).or_default() += 1;
            }
            counts
        };
        let mut report = json!({
            "visits": text.lines().count(),
            "rejected": 0,
            "users": count_field(0),
            "pages": count_field(6),
        });
        log.check_every_count(&report.to_string())?;

        report["pages"][target(0)] = json!(1);
        assert!(log.check_every_count(&report.to_string()).is_err());
        Ok(())
    }
}
