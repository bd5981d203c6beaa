import { defineWords } from "../i18n/language.ts";

export const reportNames = defineWords({
  "work-sheets": ["Daily work sheets", "運転日報", "行车日报"],
  vehicles: ["Summary by vehicle", "車両別月報", "车辆月报"],
  drivers: ["Summary by driver", "運転者別月報", "驾驶员月报"],
  violations: ["Violations", "違反一覧", "违规明细"],
});

/** Short, as they head narrow columns. A line may break at \u200b. */
export const countNames = defineWords({
  speeding: ["Speeding", "速度超過", "超速"],
  harsh_acceleration: ["Harsh accel.", "急加速", "急加速"],
  harsh_braking: ["Harsh braking", "急減速", "急刹车"],
  harsh_cornering: ["Harsh turns", "急旋回", "急转弯"],
  idling: ["Long idling", "長時間\u200bアイドル", "长时间\u200b怠速"],
  over_rev: ["Over-revs", "過回転", "超转"],
  danger_zone: ["Danger zones", "危険\u200bエリア", "危险\u200b区域"],
  alarms: ["Alarms", "警報", "报警"],
});

export const words = defineWords({
  reports: ["Reports", "帳票", "报表"],
  print: ["Print", "印刷", "打印"],
  download: (format: string) => [`Download ${format}`, `${format} をダウンロード`, `下载 ${format}`],
  printed: (time: string) => [`Printed ${time}`, `出力日時 ${time}`, `打印时间 ${time}`],
  allVehicles: ["All vehicles", "すべての車両", "全部车辆"],
  allDrivers: ["All drivers", "すべての運転者", "全部驾驶员"],
  allKinds: ["All kinds", "すべての種類", "全部类型"],
  total: ["Total", "合計", "合计"],
  nothing: ["Nothing was recorded in this period", "この期間の記録はありません", "该时段没有记录"],
  nothingOnDay: ["No vehicle was at work on this day", "この日の運行はありません", "这一天没有出车记录"],

  slight: (count: string) => [
    `Left out here, and listed in XLSX and CSV: ${count} without a trip, a violation or a minute of idling.`,
    `走行、違反、1分以上のアイドリングのいずれもない${count}件は省略しています（XLSX と CSV には含まれます）。`,
    `已省略${count}条无行程、无违规且怠速不足一分钟的记录（XLSX 和 CSV 中包含）。`,
  ],

  days: ["Days", "稼働日数", "出车天数"],
  driving: ["Driving", "運転時間", "驾驶时间"],
  idling: ["Idling", "アイドリング", "怠速时间"],
  breaks: ["Breaks", "休憩", "休息"],
  top: ["Top", "最高速度", "最高速度"],
  drivingTooLong: ["Long driving", "運転時間\u200b超過", "驾驶\u200b超时"],

  list: ["List", "一覧", "列表"],
  sheets: ["Sheets", "日報", "日报"],
  range: (first: string, last: string, all: string) => [
    `${first}–${last} of ${all}`,
    `${all}件中 ${first}～${last}`,
    `第${first}–${last}份，共${all}份`,
  ],
  sheet: ["Daily work sheet", "運転日報", "行车日报"],
  out: ["Start", "出庫", "出车"],
  back: ["End", "帰庫", "收车"],
  odometerOut: ["Odometer at start", "出庫メーター", "出车里程表"],
  odometerBack: ["Odometer at end", "帰庫メーター", "收车里程表"],
  fuelUsed: ["Fuel used", "燃料消費量", "油耗"],
  legs: ["Trips and stops", "運行明細", "行程与停车"],
  departure: ["Left", "出発", "出发"],
  arrival: ["Arrived", "到着", "到达"],
  place: ["Place of arrival", "到着地", "到达地点"],
  stopTime: ["Stop", "停車時間", "停车时长"],
  firstPlace: ["Place of start", "出庫地", "出车地点"],
  detail: ["Detail", "内容", "详情"],
  none: ["None", "なし", "无"],
  remarks: ["Remarks", "備考", "备注"],
  checkedBy: ["Checked by", "運行管理者", "审核"],

  loaded: (count: string) => [`${count} violations`, `${count}件`, `共${count}条`],
  cutShort: (count: string) => [
    `Only the newest ${count} violations are listed. XLSX and CSV have them all.`,
    `新しい順に${count}件のみ記載しています。全件は XLSX または CSV で出力できます。`,
    `仅列出最新的${count}条违规。完整数据请导出 XLSX 或 CSV。`,
  ],
  tooMany: ["Too many to print", "件数が多すぎて全件は印刷できません", "数量过多，无法全部打印"],
  printPart: ["Print these", "この件数で印刷", "打印这些"],
});
