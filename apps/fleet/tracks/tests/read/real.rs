use std::path::PathBuf;

use fleet_protocols::Fix;

use crate::{assert_refused, at, read_path};

fn trace(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("RAINBAND_DATA").unwrap())
        .join("traces")
        .join(name)
}

fn haversine_km(fixes: &[Fix]) -> f64 {
    let steps = fixes.array_windows().map(|pair: &[Fix; 2]| {
        let [(lat, lon), (next_lat, next_lon)] = pair.map(|fix| {
            let position = fix.position.unwrap();
            (
                position.lat_degrees().to_radians(),
                position.lon_degrees().to_radians(),
            )
        });
        let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
        let sum =
            haversine(next_lat - lat) + lat.cos() * next_lat.cos() * haversine(next_lon - lon);
        2.0 * 6371.0088 * sum.sqrt().asin()
    });
    steps.sum()
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_us_trace_needs_no_option() {
    let mut track = read_path(&trace("us-car-1hz-rpm.csv"), &[]).unwrap();
    assert_eq!((track.fixes.len(), track.notes.len()), (15_429, 0));
    assert_eq!(track.fixes.iter().filter_map(|fix| fix.rpm).count(), 5537);
    let drive_30 = at("2019-06-19T18:54:01Z")..=at("2019-06-19T21:17:45Z");
    track.fixes.retain(|fix| drive_30.contains(&fix.time));
    assert_eq!(format!("{:.1}", haversine_km(&track.fixes)), "234.0");
    let top = track
        .fixes
        .iter()
        .filter_map(|fix| fix.speed)
        .max()
        .unwrap();
    assert_eq!(format!("{:.1}", top.kmh()), "135.9");
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_morocco_trace_needs_the_order_of_its_dates() {
    let path = trace("morocco-ev-1hz-speedlimit.csv");
    assert_refused(
        read_path(&path, &[]),
        &["line 2", "7/1/2021", "--date-order"],
    );
    let fixes = read_path(&path, &["--date-order", "mdy"]).unwrap().fixes;
    assert_eq!(
        (fixes.len(), fixes[0].time),
        (4535, at("2021-07-01T10:34:36Z"))
    );
    assert_eq!(format!("{:.1}", haversine_km(&fixes)), "39.4");
    let is_over = |fix: &&Fix| fix.speed.unwrap() > fix.speed_limit.unwrap();
    assert_eq!(fixes.iter().filter(is_over).count(), 197);
}
