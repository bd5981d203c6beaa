//! The words for violations, in mail and spreadsheets.

use crate::language::Language;

/// `kind` is as the API spells it. One that has no words yet stays as it is.
pub fn violation_kind(kind: &str, language: Language) -> &str {
    language.pick(match kind {
        "speeding" => ["Speeding", "速度超過", "超速"],
        "harsh_acceleration" => ["Harsh acceleration", "急加速", "急加速"],
        "harsh_braking" => ["Harsh braking", "急減速", "急刹车"],
        "harsh_cornering" => ["Harsh cornering", "急旋回", "急转弯"],
        "idling" => ["Long idling", "長時間アイドリング", "长时间怠速"],
        "over_rev" => ["Over-revving", "エンジン過回転", "发动机超转"],
        "danger_zone" => ["Danger zone", "危険エリア進入", "进入危险区域"],
        "continuous_driving" => ["Driving without a break", "連続運転超過", "连续驾驶超时"],
        "daily_driving" => ["Daily driving time", "1日の運転時間超過", "当日驾驶超时"],
        "alarm_sos" => ["SOS alarm", "緊急通報", "紧急报警"],
        "alarm_overspeed" => ["Overspeed alarm", "速度警報", "超速报警"],
        "alarm_crash" => ["Crash alarm", "衝突警報", "碰撞报警"],
        "alarm_rollover" => ["Rollover alarm", "横転警報", "侧翻报警"],
        "alarm_fatigue" => ["Fatigue alarm", "疲労警報", "疲劳驾驶报警"],
        "alarm_danger" => ["Danger alarm", "危険警報", "危险预警"],
        "alarm_towing" => ["Towing alarm", "けん引警報", "拖车报警"],
        "alarm_theft" => ["Theft alarm", "盗難警報", "被盗报警"],
        "alarm_power_cut" => ["Power cut", "電源断", "断电报警"],
        "alarm_low_power" => ["Low power", "電圧低下", "欠压报警"],
        "alarm_idling" => ["Idling alarm", "アイドリング警報", "怠速报警"],
        "alarm_geofence" => ["Geofence alarm", "ジオフェンス警報", "电子围栏报警"],
        "alarm_fuel" => ["Fuel alarm", "燃料警報", "油量报警"],
        "alarm_device_fault" => ["Device fault", "車載器の故障", "设备故障"],
        "alarm_other" => ["Other alarm", "その他の警報", "其他报警"],
        other => [other; 3],
    })
}

/// The unit of a violation's peak and threshold, if it has those.
pub fn violation_unit(kind: &str, language: Language) -> Option<&'static str> {
    Some(language.pick(match kind {
        "speeding" | "danger_zone" => ["km/h"; 3],
        "harsh_acceleration" | "harsh_braking" => ["g"; 3],
        "idling" => ["s", "秒", "秒"],
        "over_rev" => ["rpm"; 3],
        "continuous_driving" | "daily_driving" => ["h", "時間", "小时"],
        _ => return None,
    }))
}
