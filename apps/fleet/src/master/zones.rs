//! The shapes of zones, and an index that finds those around a place.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fleet_protocols::{Position, distance_m};
use geo::line_intersection::{LineIntersection, line_intersection};
use geo::{
    BoundingRect, Closest, Distance, Haversine, HaversineClosestPoint, Intersects, Line, Point,
    Polygon, Rect,
};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use serde::{Deserialize, Serialize};

use super::Id;
use crate::refusal::insist;
use crate::time::Millis;

const MOST_POINTS: usize = 10_000;
const LARGEST_RADIUS_M: f64 = 500_000.0;
/// A little less than there is, so that a bounding box is never too small.
const METRES_IN_A_DEGREE: f64 = 111_000.0;

/// Latitude and longitude, in degrees.
type Degrees = [f64; 2];

/// A point is a latitude and a longitude, in degrees of WGS-84.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(example = json!({"circle": {"centre": [35.681, 139.767], "radius_m": 300}}))]
pub enum Shape {
    Circle {
        centre: [f64; 2],
        radius_m: f64,
    },
    Polygon(Vec<[f64; 2]>),
    /// All that is within the radius of a line.
    Corridor {
        line: Vec<[f64; 2]>,
        radius_m: f64,
    },
}

impl Default for Shape {
    fn default() -> Self {
        Self::Polygon(Vec::new())
    }
}

fn point([lat, lon]: Degrees) -> Point {
    Point::new(lon, lat)
}

impl Shape {
    pub fn point_count(&self) -> usize {
        match self {
            Self::Circle { .. } => 1,
            Self::Polygon(points) | Self::Corridor { line: points, .. } => points.len(),
        }
    }

    pub fn check(&self) -> Result<()> {
        let (points, fewest, radius_m) = match self {
            Self::Circle { centre, radius_m } => (std::slice::from_ref(centre), 1, *radius_m),
            Self::Polygon(corners) => (&corners[..], 3, 1.0),
            Self::Corridor { line, radius_m } => (&line[..], 2, *radius_m),
        };
        insist!(
            (fewest..=MOST_POINTS).contains(&points.len()),
            Invalid,
            "this shape needs from {fewest} to {MOST_POINTS} points, and has {}",
            points.len()
        );
        insist!(
            radius_m > 0.0 && radius_m <= LARGEST_RADIUS_M,
            Invalid,
            "a radius must be above 0 and at most {LARGEST_RADIUS_M} m"
        );
        for &[lat, lon] in points {
            let is_on_globe = Position::from_degrees(lat, lon).is_some();
            insist!(
                is_on_globe,
                Invalid,
                "{lat},{lon} is not a latitude and then a longitude"
            );
        }
        insist!(
            points
                .array_windows()
                .all(|[a, b]| (a[1] - b[1]).abs() < 180.0),
            Invalid,
            "a shape cannot cross longitude 180; make one zone on each side"
        );
        Ok(())
    }

    /// A corridor is indexed a segment at a time, as its whole box may cover a country.
    fn pieces(&self) -> Vec<Piece> {
        let near = |from, to, radius_m| Piece::Near(Line::new(point(from), point(to)), radius_m);
        match *self {
            Self::Circle { centre, radius_m } => vec![near(centre, centre, radius_m)],
            Self::Polygon(ref corners) => {
                let outline = corners.iter().copied().map(point).collect();
                vec![Piece::Inside(Polygon::new(outline, Vec::new()))]
            }
            Self::Corridor { ref line, radius_m } => {
                Vec::from_iter(line.array_windows().map(|&[a, b]| near(a, b, radius_m)))
            }
        }
    }
}

#[derive(Clone)]
enum Piece {
    Inside(Polygon),
    Near(Line, f64),
}

impl Piece {
    fn bounds(&self) -> Option<Rectangle<[f64; 2]>> {
        let (rect, margin_m): (Rect, f64) = match self {
            Self::Inside(polygon) => (polygon.bounding_rect()?, 0.0),
            // A long great circle bows out of its ends' box.
            Self::Near(line, radius_m) => {
                let length_m = Haversine.distance(line.start_point(), line.end_point());
                (line.bounding_rect(), radius_m + length_m * length_m / 6e6)
            }
        };
        let (min, max, margin) = (rect.min(), rect.max(), margin_m / METRES_IN_A_DEGREE);
        let furthest = (min.y.abs().max(max.y.abs()) + margin).min(90.0);
        let across = margin / furthest.to_radians().cos();
        let [west, east] = match [min.x - across, max.x + across] {
            [west, east] if west < -180.0 || east > 180.0 => [-180.0, 180.0],
            within => within,
        };
        Some(Rectangle::from_corners(
            [west, min.y - margin],
            [east, max.y + margin],
        ))
    }

    fn has(&self, place: Point) -> bool {
        match self {
            Self::Inside(polygon) => polygon.intersects(&place),
            Self::Near(line, radius_m) => {
                Haversine.distance(nearest(*line, place), place) <= *radius_m
            }
        }
    }

    /// Places in it on a path whose ends are outside. There is one if the path meets it at all.
    fn places_on(&self, path: Line) -> Vec<Point> {
        let crossing = |edge| match line_intersection(path, edge)? {
            LineIntersection::SinglePoint { intersection, .. } => Some(intersection.into()),
            LineIntersection::Collinear { intersection } => Some(intersection.start_point()),
        };
        match self {
            Self::Inside(polygon) => polygon.exterior().lines().filter_map(crossing).collect(),
            Self::Near(line, _) => {
                let beside_ends =
                    [line.start_point(), line.end_point()].map(|it| nearest(path, it));
                let beside_ends = beside_ends.into_iter().filter(|&it| self.has(it));
                beside_ends.chain(crossing(*line)).collect()
            }
        }
    }
}

fn nearest(line: Line, place: Point) -> Point {
    match (line.start != line.end).then(|| line.haversine_closest_point(&place)) {
        Some(Closest::Intersection(it) | Closest::SinglePoint(it)) => it,
        _ => line.start_point(),
    }
}

/// A zone's id, and the start of one of its versions.
type Version = (Id, Millis);

type Entry = GeomWithData<Rectangle<[f64; 2]>, (Version, Piece)>;

/// Of every version of a company's zones.
#[derive(Clone)]
pub(super) struct ZoneIndex(RTree<Entry>);

impl ZoneIndex {
    pub(super) fn new<'a>(shapes: impl Iterator<Item = (Version, &'a Shape)>) -> Self {
        let pieces = shapes.flat_map(|(version, shape)| {
            let entry =
                move |piece: Piece| Some(GeomWithData::new(piece.bounds()?, (version, piece)));
            shape.pieces().into_iter().filter_map(entry)
        });
        Self(RTree::bulk_load(pieces.collect()))
    }

    /// The geometry is the costly part, and so comes last.
    pub(super) fn around(
        &self,
        position: Position,
        is_wanted: impl Fn(Version) -> bool,
    ) -> BTreeSet<Id> {
        let (place, mut around) = (Point::from(position), BTreeSet::new());
        for candidate in self.0.locate_all_at_point([place.x(), place.y()]) {
            let (version @ (id, _), ref piece) = candidate.data;
            if !around.contains(&id) && is_wanted(version) && piece.has(place) {
                around.insert(id);
            }
        }
        around
    }

    /// For each zone that lies on the straight line between two places, the first place on that line
    /// that is found to be in it. It may leave out those that have either end.
    pub(super) fn between(
        &self,
        [from, to]: [Position; 2],
        is_wanted: impl Fn(Version) -> bool,
    ) -> BTreeMap<Id, Position> {
        let (path, mut met) = (
            Line::new(Point::from(from), Point::from(to)),
            BTreeMap::new(),
        );
        // No zone crosses longitude 180, and the line would go round the globe.
        if path.dx().abs() > 180.0 {
            return met;
        }
        let bounds = AABB::from_corners(path.start.into(), path.end.into());
        for candidate in self.0.locate_in_envelope_intersecting(bounds) {
            let (version @ (id, _), ref piece) = candidate.data;
            if !is_wanted(version) {
                continue;
            }
            let places = piece.places_on(path).into_iter();
            let places = places.filter_map(|it| Position::from_degrees(it.y(), it.x()));
            let first = (places.chain(met.get(&id).copied()))
                .min_by_key(|&it| (distance_m(from, it) as u64, it));
            met.extend(first.map(|it| (id, it)));
        }
        met
    }
}
