// The names of the API's fixed values.

import type { Violation } from "../api/types.ts";
import { formatDuration, formatNumber, formatSpeed } from "./format.ts";
import { defineWords } from "./language.ts";

export const statusNames = defineWords({
  driving: ["Driving", "走行中", "行驶"],
  idling: ["Idling", "アイドリング", "怠速"],
  stopped: ["Stopped", "停車", "停车"],
  silent: ["No signal", "通信なし", "离线"],
  unheard: ["Never heard", "未接続", "未上线"],
});

export const roleNames = defineWords({
  read_only: ["Read-only", "閲覧のみ", "只读"],
  dispatcher: ["Dispatcher", "運行管理者", "调度员"],
  admin: ["Admin", "管理者", "管理员"],
  operator: ["Operator", "システム運用者", "平台运营者"],
});

const kindNames = defineWords({
  speeding: ["Speeding", "速度超過", "超速"],
  harsh_acceleration: ["Harsh acceleration", "急加速", "急加速"],
  harsh_braking: ["Harsh braking", "急減速", "急刹车"],
  harsh_cornering: ["Harsh cornering", "急旋回", "急转弯"],
  idling: ["Long idling", "長時間アイドリング", "长时间怠速"],
  over_rev: ["Over-revving", "エンジン過回転", "发动机超转"],
  danger_zone: ["Danger zone", "危険エリア進入", "进入危险区域"],
  continuous_driving: ["Driving without a break", "連続運転超過", "连续驾驶超时"],
  daily_driving: ["Daily driving time", "1日の運転時間超過", "当日驾驶超时"],
  alarm_sos: ["SOS alarm", "緊急通報", "紧急报警"],
  alarm_overspeed: ["Overspeed alarm", "速度警報", "超速报警"],
  alarm_crash: ["Crash alarm", "衝突警報", "碰撞报警"],
  alarm_rollover: ["Rollover alarm", "横転警報", "侧翻报警"],
  alarm_fatigue: ["Fatigue alarm", "疲労警報", "疲劳驾驶报警"],
  alarm_danger: ["Danger alarm", "危険警報", "危险预警"],
  alarm_towing: ["Towing alarm", "けん引警報", "拖车报警"],
  alarm_theft: ["Theft alarm", "盗難警報", "被盗报警"],
  alarm_power_cut: ["Power cut", "電源断", "断电报警"],
  alarm_low_power: ["Low power", "電圧低下", "欠压报警"],
  alarm_idling: ["Idling alarm", "アイドリング警報", "怠速报警"],
  alarm_geofence: ["Geofence alarm", "ジオフェンス警報", "电子围栏报警"],
  alarm_fuel: ["Fuel alarm", "燃料警報", "油量报警"],
  alarm_device_fault: ["Device fault", "車載器の故障", "设备故障"],
  alarm_other: ["Other alarm", "その他の警報", "其他报警"],
});

export const VIOLATION_KINDS = Object.keys(kindNames);

export function kindName(kind: string): string {
  return (kindNames as Record<string, string>)[kind] ?? kind;
}

const URGENT_KINDS = new Set(["danger_zone", "alarm_sos", "alarm_crash", "alarm_rollover", "alarm_danger", "alarm_theft"]);

/** Whether someone may be in danger now. */
export const isUrgent = (kind: string) => URGENT_KINDS.has(kind);

/** A violation's peak or threshold with its unit, or nothing for a kind that has none. */
export function formatMeasure(kind: string, value: number | null | undefined): string {
  if (value == null) return "";
  switch (kind) {
    case "speeding":
    case "danger_zone":
      return formatSpeed(value);
    case "harsh_acceleration":
    case "harsh_braking":
      return `${formatNumber(value, 2)} g`;
    case "idling":
      return formatDuration(value);
    case "over_rev":
      return `${formatNumber(value)} rpm`;
    case "continuous_driving":
    case "daily_driving":
      return formatDuration(value * 3600);
    default:
      return "";
  }
}

const words = defineWords({
  overLimit: (peak: string, limit: string) => [
    `${peak} (limit ${limit})`,
    `${peak}（基準 ${limit}）`,
    `${peak}（限值 ${limit}）`,
  ],
});

/** As in "School · 52 km/h (limit 30 km/h)". */
export function violationDetail({ kind, zone, peak, threshold }: Violation): string {
  const measure = formatMeasure(kind, peak);
  const limit = threshold ? formatMeasure(kind, threshold) : "";
  return [zone, measure && limit ? words.overLimit(measure, limit) : measure].filter(Boolean).join(" · ");
}
