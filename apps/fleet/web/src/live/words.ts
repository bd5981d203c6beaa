import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  allGroups: ["All groups", "全グループ", "所有分组"],
  status: ["Status", "状態", "状态"],
  selected: ["Selected vehicle", "選択中の車両", "所选车辆"],
  follow: ["Follow", "追跡", "跟踪"],
  day: ["Today's route", "今日の走行", "今日轨迹"],
  atWarning: ["Replay the warning", "警告時の走行", "回放告警"],
  lastFix: ["Last position", "最終測位", "最后定位"],
  odometer: ["Odometer", "積算距離", "总里程"],
  noVehicles: ["There are no vehicles yet", "車両がまだありません", "还没有车辆"],
  noVehiclesDetail: ["An admin of your company can add them.", "会社の管理者が追加できます。", "公司管理员可以添加车辆。"],
});
