//! Zones.

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};

use super::scope::{InCompany, Scope, Subject};
use crate::master::{Shape, Zone};

#[derive(Subcommand)]
pub enum Zones {
    /// Add a zone, or change one
    Set {
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        options: Box<ZoneOptions>,
    },
    /// End one
    Remove(Subject),
    /// Show a company's
    List(InCompany),
}

#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct ZoneOptions {
    /// Its centre, with --radius
    #[arg(long, value_name = "LAT,LON", group = "shape", requires = "radius", allow_hyphen_values = true, value_parser = point)]
    circle: Option<[f64; 2]>,
    /// Its corners, in one argument
    #[arg(
        long,
        value_name = "LAT,LON LAT,LON…",
        group = "shape",
        conflicts_with = "radius",
        allow_hyphen_values = true
    )]
    polygon: Option<String>,
    /// The middle of a road, in one argument, with --radius
    #[arg(
        long,
        value_name = "LAT,LON LAT,LON…",
        group = "shape",
        requires = "radius",
        allow_hyphen_values = true
    )]
    corridor: Option<String>,
    /// How far it reaches from its centre or its middle
    #[arg(long, value_name = "METRES", requires = "shape")]
    radius: Option<f64>,
    /// Whether to be in it is a violation [default: false]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    danger: Option<bool>,
    /// The limit in it; 0 is none
    #[arg(long, value_name = "KM/H")]
    speed_limit: Option<u16>,
    /// How long a vehicle must stay in, or out, for that to count [default: 0 for a danger, or else 60]
    #[arg(long, value_name = "SECONDS")]
    confirm: Option<u32>,
}

fn point(text: &str) -> Result<[f64; 2]> {
    let parse = || {
        text.split_once(',')
            .and_then(|(lat, lon)| Some([lat.trim().parse().ok()?, lon.trim().parse().ok()?]))
    };
    parse().with_context(|| format!("`{text}` is not a point such as 35.681,139.767"))
}

impl ZoneOptions {
    fn shape(&self) -> Result<Option<Shape>> {
        let points = |text: &str| text.split_whitespace().map(point).collect::<Result<_>>();
        let radius_m = self.radius.unwrap_or(0.0);
        Ok(match (self.circle, &self.polygon, &self.corridor) {
            (Some(centre), ..) => Some(Shape::Circle { centre, radius_m }),
            (_, Some(corners), _) => Some(Shape::Polygon(points(corners)?)),
            (.., Some(line)) => Some(Shape::Corridor {
                line: points(line)?,
                radius_m,
            }),
            _ => None,
        })
    }

    fn apply(&self, zone: &mut Zone) -> Result<()> {
        if let Some(shape) = self.shape()? {
            zone.shape = shape;
        }
        ensure!(
            zone.shape != Shape::default(),
            "a new zone needs --circle, --polygon or --corridor"
        );
        zone.is_danger = self.danger.unwrap_or(zone.is_danger);
        zone.speed_limit = self
            .speed_limit
            .map(f64::from)
            .or(zone.speed_limit)
            .filter(|&kmh| kmh > 0.0);
        zone.confirm_s = self.confirm.or(zone.confirm_s);
        Ok(())
    }
}

impl Zones {
    pub fn run(self, scope: &Scope) -> Result<()> {
        match self {
            Self::Set { subject, options } => subject.set(scope, |zone, _, _| options.apply(zone)),
            Self::Remove(subject) => subject.remove::<Zone>(scope),
            Self::List(company) => {
                company.list::<Zone>(scope, "name is_danger speed_limit confirm_s shape")
            }
        }
    }
}
