use fleet_protocols::{Fix, Speed};

use crate::{assert_refused, at, place, read};

pub const TRACK: &str = r#"<?xml version="1.0"?>
<gpx xmlns:x="urn:x"><metadata><time>2020-01-01T00:00:00Z</time></metadata>
<wpt lat="1" lon="1"><time>2021-01-01T00:00:00Z</time></wpt>
<trk><name>A &amp; B</name><trkseg>
<trkpt lat="48.1" lon="-11.5"><ele>512.6</ele><time>2024-03-25T10:00:00Z</time>
<course>90.2</course><speed>10</speed></trkpt>
<trkpt lat="48.2" lon="-11.5"/>
</trkseg><trkseg>
<trkpt lon='-11.6' lat='48.3'><time> 2024-03-25T12:00:00.5&#43;01:00 </time><extensions>
<x:TrackPointExtension><x:speed><![CDATA[20]]></x:speed><x:time>7</x:time></x:TrackPointExtension>
</extensions></trkpt>
<trkpt lat="48.3" lon="-11.6"><time>2024-03-25T11:00:01Z</time><speed>9</speed><fix>none</fix></trkpt>
</trkseg></trk></gpx>"#;

#[test]
fn segments_of_both_versions_are_read() {
    let track = read("a.gpx", TRACK, &[]).unwrap();
    let bare = |time| Fix {
        time: at(time),
        ..Fix::default()
    };
    let fixes = [
        Fix {
            position: place(48.1, -11.5),
            speed: Some(Speed(3600)),
            heading: Some(90),
            altitude_m: Some(513),
            ..bare("2024-03-25T10:00:00Z")
        },
        Fix {
            position: place(48.3, -11.6),
            speed: Some(Speed(7200)),
            ..bare("2024-03-25T11:00:00.5Z")
        },
        bare("2024-03-25T11:00:01Z"),
    ];
    assert_eq!(track.fixes, fixes);
    assert_eq!(track.notes, ["skipped 1 point with no time, on line 7"]);
}

#[test]
fn without_a_track_routes_and_then_waypoints_count() {
    let routed = read("a.gpx", TRACK.replace("trkpt", "rtept"), &[]).unwrap();
    assert_eq!(routed.fixes.len(), 3);
    assert!(routed.notes[0].contains("route points"));
    let marked = read("a.gpx", TRACK.replace("trkpt", "other"), &[]).unwrap();
    assert_eq!(marked.times(), [at("2021-01-01T00:00:00Z")]);
}

#[test]
fn speeds_in_another_unit_get_a_note() {
    let text = r#"<gpx><trk><trkseg>
<trkpt lat="48.000" lon="11"><time>2024-03-25T10:00:00Z</time><speed>40</speed></trkpt>
<trkpt lat="48.001" lon="11"><time>2024-03-25T10:00:10Z</time><speed>40</speed></trkpt>
</trkseg></trk></gpx>"#;
    assert!(read("a.gpx", text, &[]).unwrap().notes[0].contains("--speed-unit"));
    let track = read("a.gpx", text, &["--speed-unit", "kmh"]).unwrap();
    assert_eq!(
        (track.fixes[0].speed, track.notes.len()),
        (Some(Speed(4000)), 0)
    );
}

#[test]
fn a_fault_is_named() {
    let faults: [(_, _, &[_]); 6] = [
        ("time>", "desc>", &["no point has a <time>"]),
        ("48.2", "north", &["line 7", "`lat` has \"north\""]),
        ("lon='-11.6'", "", &["line 9", "no `lon`"]),
        (">10<", ">fast<", &["line 6", "<speed> has \"fast\""]),
        ("</ele>", "</elf>", &["line 5", "XML is broken"]),
        ("</trk></gpx>", "", &["cut off"]),
    ];
    for (good, bad, parts) in faults {
        assert_refused(read("a.gpx", TRACK.replace(good, bad), &[]), parts);
    }
    assert_refused(read("a.gpx", "<gpx/>", &[]), &["no track points"]);
}
