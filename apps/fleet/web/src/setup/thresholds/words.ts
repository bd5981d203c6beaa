import { defineWords } from "../../i18n/language.ts";

export const thresholdNames = defineWords({
  speed_limit: ["Speed limit", "制限速度", "限速"],
  speed_cap: ["Most on any road", "上限速度（全道路）", "最高限速（所有道路）"],
  speeding_for: ["Speeding for", "速度超過の継続時間", "超速持续时间"],
  harsh_acceleration: ["Harsh acceleration", "急加速", "急加速"],
  harsh_braking: ["Harsh braking", "急減速", "急刹车"],
  idling_for: ["Idling for", "アイドリングの継続時間", "怠速持续时间"],
  rpm_limit: ["Engine speed limit", "エンジン回転数の上限", "转速上限"],
  over_rev_for: ["Over-revving for", "過回転の継続時間", "超转持续时间"],
  driving_rules: ["Rules on driving time", "運転時間の基準", "驾驶时间规则"],
});

export const ruleNames = defineWords({
  none: ["None", "なし", "无"],
  japan: ["Japan (break after 4 h)", "日本・改善基準告示（連続4時間）", "日本（连续4小时须休息）"],
  eu: ["EU (break after 4.5 h)", "EU（連続4.5時間）", "欧盟（连续4.5小时须休息）"],
});

export const words = defineWords({
  seconds: ["s", "秒", "秒"],
  off: ["off", "判定なし", "不判定"],
  inherited: (value: string) => [`If empty: ${value}`, `空欄の場合：${value}`, `留空则为：${value}`],
  inheritedRules: (rules: string) => [`Inherited: ${rules}`, `既定：${rules}`, `沿用：${rules}`],
  explanation: [
    "0 turns a limit off. The speed limit applies where no zone or device gives one. 0.1 g is 3.5 km/h in a second.",
    "上限を0にすると判定しません。制限速度は、エリアや車載器による指定がない場所に適用されます。0.1 g は毎秒3.5 km/h の速度変化です。",
    "限值设为0则不判定。限速适用于区域和设备未指定限速的路段。0.1 g 相当于每秒变化3.5 km/h。",
  ],
  wholeCompany: ["The whole company", "会社全体", "全公司"],
  classes: ["Classes", "車種", "车型"],
  classesText: [
    "For vehicles that need other limits, such as tankers or vans.",
    "タンクローリーやバンなど、別の基準が必要な車両に使います。",
    "用于需要不同阈值的车辆，如罐车或厢式货车。",
  ],
  addClass: ["Add class", "車種を追加", "添加车型"],
  noClasses: ["No classes yet", "車種は未登録です", "尚无车型"],
  own: ["Own thresholds", "個別の判定基準", "单独的阈值"],
});
