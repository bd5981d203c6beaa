import { defineWords } from "../../i18n/language.ts";

export const words = defineWords({
  add: ["Add shift", "乗務を追加", "添加班次"],
  day: ["Day", "日", "日"],
  week: ["Week", "週", "周"],
  earlier: ["Earlier", "前へ", "往前"],
  later: ["Later", "次へ", "往后"],
  none: ["No shifts in this period", "この期間の乗務はありません", "此时段没有班次"],
  noneText: [
    "Drivers who show a badge need none.",
    "IDカードを使う運転者は、乗務の登録は不要です。",
    "使用身份卡的驾驶员无需排班。",
  ],
  openEnded: ["Until the next shift", "次の乗務まで", "至下一班次"],
  endHint: [
    "If empty, it lasts until the vehicle's next shift.",
    "空欄の場合、この車両の次の乗務まで続きます。",
    "留空则持续到该车的下一班次。",
  ],
  removal: [
    "The records of that time are worked out again without it.",
    "該当する時間帯の記録は、この乗務を除いて再計算されます。",
    "该时段的记录将在去除此班次后重新计算。",
  ],
});
