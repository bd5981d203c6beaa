import { formatNumber } from "../i18n/format.ts";
import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  warnings: ["Warnings", "警告", "告警"],
  lost: ["Reconnecting…", "再接続中…", "正在重连…"],
  lostDetail: [
    "The connection is lost, so positions and warnings may be old.",
    "接続が切れています。位置と警告は最新でない可能性があります。",
    "连接已断开，位置和告警可能不是最新的。",
  ],
  andMore: (count: number) => [`and ${formatNumber(count)} more`, `ほか${formatNumber(count)}件`, `另有${formatNumber(count)}条`],
  allKinds: ["All kinds", "すべての種類", "所有类型"],
  none: ["All clear", "警告はありません", "暂无告警"],
  noneDetail: [
    "Violations of the last 24 hours stay here until someone acknowledges them.",
    "過去24時間の違反は、確認されるまでここに表示されます。",
    "最近24小时的违规在确认之前会显示在这里。",
  ],
  acknowledge: ["Acknowledge", "確認", "确认"],
  acknowledgeAll: ["Acknowledge all", "すべて確認", "全部确认"],
  acknowledgeCount: (count: number) => [
    count === 1 ? "Acknowledge this warning" : `Acknowledge ${formatNumber(count)} warnings`,
    `${formatNumber(count)}件の警告を確認`,
    `确认${formatNumber(count)}条告警`,
  ],
  note: ["Note (optional)", "メモ（任意）", "备注（可选）"],
  noteHint: ["It is kept with the violation.", "違反の記録に保存されます。", "将随违规记录一起保存。"],
  late: ["Came late", "遅延受信", "延迟上报"],
});
