use fleet_protocols::{Badge, Fix, Speed};

use crate::{assert_refused, at, place, read};

pub const CLEAN: &str = "\
time,lat,lon,speed_kmh,rpm,odometer_km,driver
2024-03-25T10:00:00Z,48.1,-11.5,56.5,1500,12345.6,山田
2024-03-25T10:00:05Z,48.2,-11.6,57.25,,12345.7,山田
";

/// A minute to the north at 72 km/h, with `speed` in a column that names no unit.
fn drive(speed: f64) -> String {
    let rows = (0..60).map(|second| {
        let lat = 48.0 + f64::from(second) * 20.0 / 111_195.0;
        format!("{},{lat},11,{speed},50\n", 1_711_360_800 + second)
    });
    format!(
        "time,lat,lon,speed,speed limit\n{}",
        String::from_iter(rows)
    )
}

#[test]
fn usual_names_give_fields_and_units() {
    let text = "\
Timestamp,GPS Latitude,lng,Speed (mph),speed_limit_kmh,Course,Altitude [ft],engine_rpm,Ignition,odometerMiles,Driver ID,valid
2024-03-25T10:00:00Z,33.5 S,70.25°W,50,80,359.7,1000,2100.4,ON,100,a7,true
2024-03-25T10:00:01Z,1,2,-1,0,-1,NA,,off,,,false
";
    let track = read("a.csv", text, &[]).unwrap();
    let full = Fix {
        time: at("2024-03-25T10:00:00Z"),
        position: place(-33.5, -70.25),
        speed: Some(Speed(8047)),
        speed_limit: Some(Speed(8000)),
        heading: Some(0),
        altitude_m: Some(305),
        rpm: Some(2100),
        ignition: Some(true),
        odometer_m: Some(160_934),
        badge: Some(Badge::of("A7")),
        ..Fix::default()
    };
    let blank = Fix {
        time: full.time + 1000,
        ignition: Some(false),
        ..Fix::default()
    };
    assert_eq!(track.fixes, [full, blank]);
    assert!(track.notes.is_empty());
}

#[test]
fn other_columns_are_named_by_option() {
    let text = "Zeit;Breite;Länge;Tempo (m/s);rpm\n1711360800;48,1;11,5;10;broken\n";
    assert_refused(
        read("a.csv", text, &[]),
        &["--column time=HEADER", "\"Breite\""],
    );
    let mut options = [
        "time=Zeit",
        "lat=breite",
        "lon=Länge",
        "speed=Tempo (m/s)",
        "rpm=",
    ]
    .map(|column| ["--column", column])
    .concat();
    let fix = read("a.csv", text, &options).unwrap().fixes[0];
    assert_eq!(
        (fix.position, fix.speed, fix.rpm),
        (place(48.1, 11.5), Some(Speed(3600)), None)
    );
    options.extend(["--column", "heading=Kurs"]);
    assert_refused(
        read("a.csv", text, &options),
        &["--column heading", "no \"Kurs\""],
    );
    assert_refused(
        read("a.csv", text, &["--column", "colour=x"]),
        &["speed-limit"],
    );
}

#[test]
fn a_bare_speed_is_kmh_only_if_the_positions_agree() {
    let misnamed = read("a.csv", drive(72.0), &["--speed-unit", "mph"]).unwrap();
    assert!(misnamed.notes[0].contains("are 0.62 times"));
    let track = read("a.csv", drive(72.0), &[]).unwrap();
    assert_eq!(track.fixes[0].speed, Some(Speed(7200)));
    assert!(track.notes[1].contains("taken as km/h"));
    assert_refused(
        read("a.csv", drive(44.74), &[]),
        &["are 1.61 times", "--speed-unit"],
    );
    let fix = read("a.csv", drive(44.74), &["--speed-unit", "mph"])
        .unwrap()
        .fixes[0];
    assert_eq!(
        (fix.speed, fix.speed_limit),
        (Some(Speed(7200)), Some(Speed(8047)))
    );
    assert_refused(
        read("a.csv", "time,speed\n1711360800,50", &[]),
        &["too few", "--speed-unit"],
    );
    assert_refused(
        read("a.csv", CLEAN, &["--speed-unit", "mph"]),
        &["another unit"],
    );
}

#[test]
fn a_bare_odometer_needs_its_unit() {
    let text = CLEAN.replace("odometer_km", "odometer");
    let track = read("a.csv", &text, &[]).unwrap();
    assert_eq!(track.fixes[0].odometer_m, None);
    assert!(track.notes[0].contains("--odometer-unit"));
    let track = read("a.csv", &text, &["--odometer-unit", "km"]).unwrap();
    assert_eq!(track.fixes[0].odometer_m, Some(12_345_600));
}

#[test]
fn saved_forms_give_the_clean_result() {
    let clean = read("a.csv", CLEAN, &[]).unwrap().fixes;
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let forms = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', ",,\n,,,\n\n"),
        CLEAN
            .replace("1500", "\"1,500\"")
            .replace("12345.6", "\"12,345.6\""),
        CLEAN
            .replace("driver", "driver,note")
            .replace("山田", "\"山田\",\"one,\n\"\"two\"\"\""),
        european.replace("1500", "1.500").replace("12345", "12 345"),
        format!(
            "sep=;\nTrips, by time\n\n{european}# end\n{}",
            european.lines().next().unwrap()
        ),
    ];
    for form in forms {
        assert_eq!(read("a.csv", &form, &[]).unwrap().fixes, clean, "{form}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    let faults: [(_, _, &[_]); 7] = [
        (
            "57.25",
            "fast",
            &["line 5", "\"speed_kmh\" has \"fast\"", "not a number"],
        ),
        ("57.25", "inf", &["line 5", "not a number"]),
        ("48.2", "98.2", &["line 5", "\"lat\" has \"98.2\""]),
        ("1500", "-5", &["line 3", "\"rpm\""]),
        ("56.5", "56,5", &["line 3", "8 cells"]),
        ("6,山田", "6,\"山田", &["line 3", "quote is not closed"]),
        ("rpm", "lat", &["\"lat\" twice"]),
    ];
    for (good, bad, parts) in faults {
        let text = CLEAN.replace(good, bad).replace('\n', "\r\n\r\n");
        assert_refused(read("a.csv", text, &[]), parts);
    }
}

#[test]
fn a_row_with_no_time_is_skipped() {
    let track = read("a.csv", CLEAN.replace("2024-03-25T10:00:00Z", ""), &[]).unwrap();
    assert_eq!(track.times(), [at("2024-03-25T10:00:05Z")]);
    assert_eq!(track.notes, ["skipped 1 row with no time, on line 2"]);
    assert_refused(read("a.csv", "time,lat,lon\n", &[]), &["no row"]);
}
