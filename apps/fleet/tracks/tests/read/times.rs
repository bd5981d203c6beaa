use crate::{Track, assert_refused, at, read};

fn read_times(header: &str, times: &[&str], options: &[&str]) -> Result<Track, String> {
    let rows = String::from_iter(times.iter().map(|time| format!("{time};1;2;0\n")));
    read(
        "a.csv",
        format!("{header};lat;lon;speed_kmh\n{rows}"),
        options,
    )
}

#[test]
fn all_forms_of_one_time_agree() {
    let forms = [
        "2024-03-25T13:04:05Z",
        "2024-03-25 22:04:05+09:00",
        "2024-03-25T13:04:05",
        "2024-03-25 13:04:05 UTC",
        "2024/3/25 8:04:05 -0500",
        "25.03.2024 15:04:05,000 GMT+02:00",
        "3/25/2024, 1:04:05 PM",
        "25-Mar-2024 13:04:05",
        "March 25, 2024 13:04:05",
        "2024年3月25日 13:04:05",
        "20240325130405",
        "20240325T130405Z",
        "1711371845",
        "1711371845.000",
        "1711371845000",
    ];
    for form in forms {
        let track = read_times("time", &[form], &[]).unwrap();
        assert_eq!(track.times(), [at("2024-03-25T13:04:05Z")], "{form}");
    }
    let track = read_times("time", &["1711371845.25", "3/25/2024 12:04:05.5 AM"], &[]).unwrap();
    assert_eq!(
        track.times(),
        ["2024-03-25T13:04:05.25Z", "2024-03-25T00:04:05.5Z"].map(at)
    );
}

#[test]
fn what_is_not_a_whole_time_is_refused() {
    assert_refused(read_times("time", &["45376.54"], &[]), &["count of days"]);
    for form in [
        "1.71137E+12",
        "2024-03-25",
        "2024-03-25 25:00:00",
        "2024/03/25 13:04 EST",
    ] {
        assert_refused(
            read_times("time", &[form], &[]),
            &["line 2", form, "--time-format"],
        );
    }
    assert_refused(read_times("time", &["13:04:05"], &[]), &["--column date="]);
    assert_refused(
        read_times("time", &["2023-02-29 13:04:05"], &[]),
        &["no day in the calendar"],
    );
}

#[test]
fn an_ambiguous_date_needs_the_option_or_a_later_row() {
    let early = "1/2/2024;10:00:00";
    assert_refused(
        read_times("date;time", &[early], &[]),
        &["line 2", "1/2/2024", "--date-order"],
    );
    assert_refused(
        read_times("time", &["25/03/24 10:00"], &[]),
        &["--date-order"],
    );
    let first = |times, options| read_times("date;time", times, options).unwrap().times()[0];
    assert_eq!(
        first(&["1/2/2024;10:00:00"], &["--date-order", "mdy"]),
        at("2024-01-02T10:00Z")
    );
    let settled = [early, "13/2/2024;10:00:00"];
    assert_eq!(first(&settled, &[]), at("2024-02-01T10:00Z"));
    let mixed = ["13/2/2024;10:00:00", "2/14/2024;10:00:00"];
    assert_refused(
        read_times("date;time", &mixed, &[]),
        &["line 3", "day, month, year"],
    );
}

#[test]
fn a_zone_applies_only_to_times_that_name_none() {
    let (local, tokyo) = (["2024-03-25 09:00:00"], ["--time-zone", "Asia/Tokyo"]);
    assert!(read_times("time", &local, &[]).unwrap().notes[0].contains("taken as UTC"));
    assert_eq!(
        read_times("time", &local, &tokyo).unwrap().times(),
        [at("2024-03-25T00:00Z")]
    );
    assert_eq!(
        read_times("time_utc", &local, &tokyo).unwrap().times(),
        [at("2024-03-25T09:00Z")]
    );
    let west = read_times("time", &local, &["--time-zone", "-05:00"]).unwrap();
    assert_eq!(west.times(), [at("2024-03-25T14:00Z")]);
}

#[test]
fn a_drive_goes_on_when_the_clocks_go_back() {
    let berlin = ["--time-zone", "Europe/Berlin"];
    let local = [
        "2024-10-27 02:59:59",
        "2024-10-27 02:00:00",
        "2024-10-27 02:00:01",
    ];
    let utc = [
        "2024-10-27T00:59:59Z",
        "2024-10-27T01:00:00Z",
        "2024-10-27T01:00:01Z",
    ];
    assert_eq!(
        read_times("time", &local, &berlin).unwrap().times(),
        utc.map(at)
    );
    assert_refused(
        read_times("time", &["2024-03-31 02:30:00"], &berlin),
        &["skipped"],
    );
}

#[test]
fn a_format_covers_the_date_and_the_time() {
    let format = ["--time-format", "%d%m%y %H%M%S"];
    let track = read_times("date;time", &["250324;130405"], &format).unwrap();
    assert_eq!(track.times(), [at("2024-03-25T13:04:05Z")]);
    assert_refused(
        read_times("time", &["noon"], &format),
        &["not as --time-format says"],
    );
}

#[test]
fn lost_seconds_get_a_note() {
    let track = read_times("time_utc", &["3/25/2024 13:04"; 4], &[]).unwrap();
    assert!(track.notes[0].starts_with("3 of 4 fixes have the time of the one before"));
}
