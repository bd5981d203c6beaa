use super::{rows_of, start};
use crate::rig::*;

const MONDAY: &str = "from=2024-03-04&to=2024-03-04";
/// As spreadsheets count.
const MONDAY_DAYS: f64 = 45_355.0;

#[track_caller]
fn assert_days(cell: &Value, days: f64, seconds: f64) {
    assert_near(
        cell["days"].as_f64().unwrap(),
        days + seconds / 86_400.0,
        1e-7,
    );
}

#[test]
fn reports_have_the_records_in_the_companys_time_and_the_asked_language() {
    let (rig, _server, admin) = start();
    rig.run("driver set =髙橋 --company c --from always");
    rig.run("shift set --company c --vehicle v --driver =髙橋 --start 2024-03-04T08:00");
    let mut drive = Drive::from(monday("00:00"), 10 * SECOND);
    drive
        .go(30 * MINUTE, 60.0)
        .go(MINUTE, 120.0)
        .go(4 * MINUTE, 60.0)
        .park(10 * MINUTE);
    rig.import("v", &drive.take());
    rig.settle("v");
    let get = |report: &str, more: &str| admin.get(&format!("/reports/{report}?{MONDAY}&{more}"));

    let (file, listed) = (
        get("work-sheets", "language=ja"),
        admin.items(&format!("/work-sheets?{MONDAY}")),
    );
    let sheets = rows_of(&file);
    assert_eq!(
        pick(&sheets, "車両 運転者 速度超過 急加速"),
        json!([["v", "=髙橋", 1.0, 0.0]])
    );
    assert_days(&sheets[0]["日付"], MONDAY_DAYS, 0.0);
    assert_days(&sheets[0]["開始"], MONDAY_DAYS, 9.0 * 3600.0);
    assert_days(
        &sheets[0]["運転時間"],
        0.0,
        listed[0]["driving_s"].as_f64().unwrap(),
    );
    assert_near(sheets[0]["走行距離 (km)"].as_f64().unwrap(), 36.0, 0.1);
    let name = "filename*=UTF-8''%E9%81%8B%E8%BB%A2%E6%97%A5%E5%A0%B1_2024-03-04_2024-03-04_c.xlsx";
    assert!(
        file.headers["content-disposition"]
            .to_str()
            .unwrap()
            .ends_with(name)
    );

    let score = &admin.items(&format!("/summaries?by=driver&{MONDAY}"))[0]["score"]["points"];
    let drivers = rows_of(&get("drivers", "language=zh"));
    assert_eq!(
        pick(&drivers, "驾驶员 得分 排名 超速"),
        json!([["=髙橋", score, 1.0, 1.0]])
    );
    assert_eq!(
        pick(&rows_of(&get("vehicles", "")), "Vehicle Days"),
        json!([["v", 1.0]])
    );

    let csv = get("violations", "format=csv&language=zh").text();
    let line = r#""2024-03-04 09:30:00","2024-03-04 09:31:00","0:01:00","超速","v","'=髙橋","",120.00,100.00,"km/h""#;
    assert!(
        csv.starts_with("\u{feff}\"开始\"") && csv.contains(line),
        "{csv}"
    );
    assert_eq!(rows_of(&get("violations", "kind=idling")), json!([]));
}

#[test]
fn a_report_has_all_rows_up_to_its_limit() {
    let (rig, _server, admin) = start();
    let (company, vehicle) = (&admin.get("").ok()["id"], rig.vehicle("c", "v"));
    // One a second from midnight in Tokyo, of which 2,500 are of speeding.
    let records = rig.database("records");
    let insert = format!(
        "DROP TRIGGER violation_found {}; \
         WITH RECURSIVE seconds (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM seconds WHERE n < 250000) \
         INSERT INTO violations SELECT {vehicle}, {start} + n * 1000, \
         CASE WHEN n < 2500 THEN 'speeding' ELSE 'idling' END, \
         0, 0, {company}, {start} + n * 1000, NULL, NULL, n, NULL, false, false, false FROM seconds",
        records.pick("", "ON violations"),
        start = monday("00:00") - 9 * HOUR
    );
    records.batch(&insert).unwrap();
    admin
        .get("/reports/violations?from=2024-03-04&to=2024-03-06")
        .refused(413, "too_large");
    let rows = rows_of(&admin.get(&format!("/reports/violations?{MONDAY}&kind=speeding")));
    let peaks = (0..2500).rev().map(|peak| json!([f64::from(peak)]));
    assert_eq!(pick(&rows, "Peak"), Value::from_iter(peaks));
}

#[test]
fn a_companys_name_cannot_break_out_of_the_files_name() {
    let (_rig, _server, admin) = start();
    let name = json!({"name": "a\"; b=/..\\運送", "time_zone": "UTC", "day_start": "00:00"});
    admin.put("", name).ok();
    let file = admin.get(&format!("/reports/vehicles?{MONDAY}&format=csv"));
    let start = "Summary_by_vehicle_2024-03-04_2024-03-04_a___b_____";
    let expected = format!(
        "attachment; filename=\"{start}__.csv\"; filename*=UTF-8''{start}%E9%81%8B%E9%80%81.csv"
    );
    assert_eq!(file.headers["content-disposition"], expected);
}
