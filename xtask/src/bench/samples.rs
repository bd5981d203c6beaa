//! The figures of single runs, and their medians.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;

use super::job::Job;

/// What a program reports about a run, and what the kernel reports about the program.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub per_second: Option<f64>,
    /// For a run that reads back what it has written.
    pub read_per_second: Option<f64>,
    pub p50_us: Option<f64>,
    pub p99_us: Option<f64>,
    pub first_result_ms: Option<f64>,
    pub restart_ms: Option<f64>,
    pub pause_ms: Option<f64>,
    pub writes_per_second: Option<f64>,
    pub wall_ms: Option<f64>,
    pub bytes_per_commit: Option<f64>,
    pub cpu_percent: Option<f64>,
    /// The engine's share of the CPU time that it and its child processes take.
    pub engine_percent: Option<f64>,
    pub peak_mib: f64,
    /// CPU time over wall time for the whole process, start-up included.
    pub cores_used: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Metric {
    Throughput,
    /// Throughput, where that is small.
    Rate,
    ReadRate,
    /// For a program that gives its rate per second of CPU time.
    CpuPerRecord,
    P50,
    P99,
    FirstResult,
    Restart,
    Pause,
    Writes,
    WallTime,
    CommitSize,
    CpuPercent,
    EngineShare,
    PeakMemory,
    CoresUsed,
}

impl Metric {
    const ALL: [Self; 14] = [
        Self::Throughput,
        Self::ReadRate,
        Self::P50,
        Self::P99,
        Self::FirstResult,
        Self::Restart,
        Self::Pause,
        Self::Writes,
        Self::WallTime,
        Self::CommitSize,
        Self::CpuPercent,
        Self::EngineShare,
        Self::PeakMemory,
        Self::CoresUsed,
    ];

    pub fn unit(self) -> &'static str {
        match self {
            Self::Throughput => "million/s",
            Self::Rate => "thousand/s",
            Self::ReadRate => "thousand/s read",
            Self::CpuPerRecord => "µs of CPU a record",
            Self::P50 => "µs at p50",
            Self::P99 => "µs at p99",
            Self::FirstResult => "ms to first result",
            Self::Restart => "ms to restart",
            Self::Pause => "ms without results",
            Self::Writes => "writes/s",
            Self::WallTime => "ms from start to end",
            Self::CommitSize => "bytes a commit",
            Self::CpuPercent => "% of a core",
            Self::EngineShare => "% of the CPU in the engine",
            Self::PeakMemory => "MiB at peak",
            Self::CoresUsed => "cores",
        }
    }

    fn of(self, sample: &Sample) -> Option<f64> {
        match self {
            Self::Throughput => sample.per_second.map(|rate| rate / 1e6),
            Self::Rate => sample.per_second.map(|rate| rate / 1e3),
            Self::ReadRate => sample.read_per_second.map(|rate| rate / 1e3),
            Self::CpuPerRecord => sample.per_second.map(|rate| 1e6 / rate),
            Self::P50 => sample.p50_us,
            Self::P99 => sample.p99_us,
            Self::FirstResult => sample.first_result_ms,
            Self::Restart => sample.restart_ms,
            Self::Pause => sample.pause_ms,
            Self::Writes => sample.writes_per_second,
            Self::WallTime => sample.wall_ms,
            Self::CommitSize => sample.bytes_per_commit,
            Self::CpuPercent => sample.cpu_percent,
            Self::EngineShare => sample.engine_percent,
            Self::PeakMemory => Some(sample.peak_mib).filter(|&mib| mib > 0.0),
            Self::CoresUsed => sample.cores_used,
        }
    }
}

#[derive(Default)]
pub struct Samples(HashMap<Job, Vec<Sample>>);

#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    lowest: f64,
    highest: f64,
}

impl Samples {
    pub fn add(&mut self, job: Job, sample: Sample) -> &Sample {
        self.0.entry(job).or_default().push_mut(sample)
    }

    pub fn spread(&self, job: Job, metric: Metric) -> Option<Spread> {
        let samples = self.0.get(&job)?.iter();
        let mut figures: Vec<f64> = samples.filter_map(|sample| metric.of(sample)).collect();
        figures.sort_by(f64::total_cmp);
        Some(Spread {
            lowest: *figures.first()?,
            highest: *figures.last()?,
            median: figures[(figures.len() - 1) / 2].midpoint(figures[figures.len() / 2]),
        })
    }
}

/// To about three significant digits; more would only show noise.
pub fn rounded(figure: f64) -> String {
    let decimals = match figure {
        100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{figure:.decimals$}")
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&rounded(self.median))?;
        if self.lowest < self.highest {
            write!(
                formatter,
                " ({}-{})",
                rounded(self.lowest),
                rounded(self.highest)
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures: Vec<String> = Metric::ALL
            .iter()
            .filter_map(|metric| Some(format!("{} {}", rounded(metric.of(self)?), metric.unit())))
            .collect();
        formatter.write_str(&figures.join(", "))
    }
}
