//! What each report shows.

use fleet_sheets::{Cell, Style};

use super::layout::{Heading, Layout};
use crate::language::Language;
use crate::records::{Counts, Subject, Summary, Violation, WorkSheet};
use crate::time::seconds;
use crate::words::{violation_kind, violation_unit};

const VEHICLE: Heading = ["Vehicle", "車両", "车辆"];
const DRIVER: Heading = ["Driver", "運転者", "驾驶员"];
const START: Heading = ["Start", "開始", "开始"];
const END: Heading = ["End", "終了", "结束"];

pub fn work_sheets(table: &mut Layout<WorkSheet>) {
    table.add(["Date", "日付", "日期"], Style::Date, |it| {
        it.date.parse().ok().map(Cell::Date).into()
    });
    table.text(VEHICLE, |it| Some(&it.vehicle));
    table.text(DRIVER, |it| it.driver.as_deref());
    table.time(START, |it| it.start_time);
    table.time(END, |it| it.end_time);
    table.seconds(["Breaks", "休憩時間", "休息时间"], |it| it.break_s);
    let start = [
        "Odometer at start (km)",
        "開始メーター (km)",
        "起始里程表 (km)",
    ];
    table.number(start, 1, |it| it.start_odometer_km);
    let end = [
        "Odometer at end (km)",
        "終了メーター (km)",
        "结束里程表 (km)",
    ];
    table.number(end, 1, |it| it.end_odometer_km);
    counts(table, |it| &it.counts);
}

pub fn summaries(table: &mut Layout<Summary>, of: Subject) {
    let heading = match of {
        Subject::Vehicle => VEHICLE,
        Subject::Driver => DRIVER,
    };
    let nobody = table
        .language
        .pick(["(no driver)", "（運転者不明）", "（驾驶员未知）"]);
    table.text(heading, move |it| {
        Some(it.name.as_deref().unwrap_or(nobody))
    });
    table.number(["Score", "スコア", "得分"], 1, |it| it.score.points);
    table.number(["Rank", "順位", "排名"], 0, |it| it.rank.map(f64::from));
    table.count(["Days", "稼働日数", "出车天数"], |it| it.days);
    counts(table, |it| &it.counts);
    table.count(
        ["Driving time exceeded", "運転時間超過", "驾驶超时"],
        |it| it.driving_time,
    );
}

fn counts<T: 'static>(table: &mut Layout<T>, of: fn(&T) -> &Counts) {
    table.number(
        ["Distance (km)", "走行距離 (km)", "里程 (km)"],
        1,
        move |it| of(it).distance_km,
    );
    table.seconds(["Driving time", "運転時間", "驾驶时间"], move |it| {
        of(it).driving_s
    });
    table.seconds(
        ["Idling time", "アイドリング時間", "怠速时间"],
        move |it| of(it).idling_s,
    );
    table.seconds(
        ["Speeding time", "速度超過時間", "超速时间"],
        move |it| of(it).speeding_s,
    );
    let top = ["Top speed (km/h)", "最高速度 (km/h)", "最高速度 (km/h)"];
    table.number(top, 1, move |it| of(it).top_speed_kmh);
    let mean = ["Mean speed (km/h)", "平均速度 (km/h)", "平均速度 (km/h)"];
    table.number(mean, 1, move |it| of(it).mean_speed_kmh);
    table.number(["Fuel (L)", "燃料 (L)", "燃油 (L)"], 1, move |it| {
        of(it).fuel_l
    });
    let mut violations = |kind, count: fn(&Counts) -> u32| {
        let heading = [Language::En, Language::Ja, Language::Zh].map(|it| violation_kind(kind, it));
        table.count(heading, move |it| count(of(it)));
    };
    violations("speeding", |it| it.speeding);
    violations("harsh_acceleration", |it| it.harsh_acceleration);
    violations("harsh_braking", |it| it.harsh_braking);
    violations("harsh_cornering", |it| it.harsh_cornering);
    violations("idling", |it| it.idling);
    violations("over_rev", |it| it.over_rev);
    violations("danger_zone", |it| it.danger_zone);
    table.count(["Alarms", "警報", "报警"], move |it| of(it).alarms);
}

pub fn violations(table: &mut Layout<Violation>) {
    let language = table.language;
    table.time(START, |it| Some(it.start_time));
    table.time(END, |it| (!it.is_ongoing).then_some(it.end_time));
    table.seconds(["Duration", "継続時間", "持续时间"], |it| {
        seconds(it.end_time.millis() - it.start_time.millis())
    });
    table.text(["Kind", "種類", "类型"], move |it| {
        Some(violation_kind(&it.kind, language))
    });
    table.text(VEHICLE, |it| Some(&it.vehicle));
    table.text(DRIVER, |it| it.driver.as_deref());
    table.text(["Zone", "エリア", "区域"], |it| it.zone.as_deref());
    table.number(["Peak", "最大値", "峰值"], 2, |it| it.peak);
    table.number(["Limit", "基準値", "限值"], 2, |it| it.threshold);
    table.text(["Unit", "単位", "单位"], move |it| {
        it.peak.and(violation_unit(&it.kind, language))
    });
    table.number(["Latitude", "緯度", "纬度"], 6, |it| it.lat);
    table.number(["Longitude", "経度", "经度"], 6, |it| it.lon);
    table.time(["Acknowledged", "確認日時", "确认时间"], |it| {
        Some(it.acknowledgement.as_ref()?.time)
    });
    table.text(["Acknowledged by", "確認者", "确认人"], |it| {
        Some(&it.acknowledgement.as_ref()?.by)
    });
    table.text(["Note", "メモ", "备注"], |it| {
        it.acknowledgement.as_ref()?.note.as_deref()
    });
}
