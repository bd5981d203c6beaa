import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  detail: ["Detail", "内容", "详情"],
  acknowledged: ["Acknowledged", "確認者", "确认人"],
  actions: ["Actions", "操作", "操作"],
  none: ["No violations", "違反はありません", "没有违规"],
});
