//! Public frames and traces, through the whole service.

use std::path::PathBuf;

use crate::rig::*;

fn data(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("RAINBAND_DATA").unwrap()).join(file)
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_packet_that_is_sent_again_counts_once() {
    let frames = std::fs::read_to_string(data("frames/teltonika.jsonl")).unwrap();
    let mut frames = frames
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let frame = frames.find(|frame| frame["id"] == "teltonika-19").unwrap();
    crate::faults::check_a_packet_that_is_sent_again(
        &hex::decode(frame["hex"].as_str().unwrap()).unwrap(),
    );
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_drives_in_the_us_have_their_distance_and_top_speed() {
    let rig = Rig::new();
    rig.run(&format!(
        "import --company c --vehicle v {}",
        data("traces/us-car-1hz-rpm.csv").display()
    ));
    let sheets = rig.json("report --company c");
    assert_eq!(rig.show("counts --by year", "fixes"), json!([[15_429]]));
    let trips = sheets[2]["trips"].as_array().unwrap().iter();
    let longest =
        Vec::from_iter(trips.filter(|trip| trip["start_time"].as_str() < Some("2019-06-19T21:17")));
    assert_near(
        longest
            .iter()
            .map(|trip| trip["distance_km"].as_f64().unwrap())
            .sum(),
        234.0,
        0.1,
    );
    assert_near(sheets[2]["top_speed_kmh"].as_f64().unwrap(), 135.9, 0.05);
}

#[test]
#[ignore = "needs RAINBAND_DATA"]
fn real_drive_in_morocco_has_its_distance_and_its_time_above_the_limit() {
    let (rig, file) = (Rig::new(), data("traces/morocco-ev-1hz-speedlimit.csv"));
    rig.run(&format!(
        "import --company c --vehicle v --date-order mdy {}",
        file.display()
    ));
    assert_eq!(
        rig.show("report", "date fixes speeding_s"),
        json!([["2021-07-01", 4535, 197.0]])
    );
    assert_near(
        rig.json("report --company c")[0]["distance_km"]
            .as_f64()
            .unwrap(),
        39.4,
        0.05,
    );
}
