import { defineWords } from "../../i18n/language.ts";

export const words = defineWords({
  general: ["General", "基本情報", "基本信息"],
  companyName: ["Company name", "会社名", "公司名称"],
  timeZone: ["Time zone", "タイムゾーン", "时区"],
  dayStart: ["The working day starts at", "1日の区切り時刻", "工作日起始时刻"],
  dayStartHint: [
    "Choose a time when few vehicles are out.",
    "運行している車両が少ない時刻を選んでください。",
    "请选择出车最少的时刻。",
  ],
  map: ["Map", "地図", "地图"],
  noTiles: [
    "Without a tile server, maps show vehicles and zones on a plain grid.",
    "タイルサーバーを指定しない場合、車両とエリアは方眼の上に表示されます。",
    "未设置瓦片服务器时，车辆和区域显示在网格上。",
  ],
  siteTiles: [
    "Leave it empty to use the operator's map.",
    "空欄の場合は、システム運用者が設定した地図を使います。",
    "留空则使用平台运营者设置的地图。",
  ],
  tileUrl: ["Tile server URL", "タイルサーバーのURL", "瓦片服务器网址"],
  tileUrlHint: [
    "With {z}, {x} and {y}. The provider sees which places your users look at, and its terms apply.",
    "{z}、{x}、{y} を含めてください。表示した場所は提供元に伝わり、提供元の利用規約が適用されます。",
    "须包含 {z}、{x} 和 {y}。提供方可得知用户查看的位置，且须遵守其使用条款。",
  ],
  attribution: ["Attribution", "出典表示", "版权信息"],
  gcj02: ["The tiles use GCJ-02", "GCJ-02 座標系の地図", "瓦片使用 GCJ-02 坐标系"],
  gcj02Hint: [
    "As those of Chinese providers do. Without this, vehicles appear some hundred metres off the road.",
    "中国の地図サービスで必要です。指定しないと車両が数百メートルずれて表示されます。",
    "高德、腾讯等国内地图需勾选，否则车辆位置会偏移数百米。",
  ],
  retention: ["Retention", "保存期間", "保存期限"],
  keptForGood: ["Records are kept for good.", "記録は無期限に保存されます。", "记录永久保存。"],
  keptFor: (days: number) => [`Records are kept for ${days} days.`, `記録は${days}日間保存されます。`, `记录保存${days}天。`],
  removeOld: ["Delete old records", "古い記録を自動で削除する", "自动删除旧记录"],
  keepDays: ["Days to keep", "保存日数", "保存天数"],
  keepDaysHint: [
    "At least 31. The law may ask for more: in Japan, a year.",
    "31日以上。法令上の保存期間にご注意ください（運行記録は1年間）。",
    "至少31天。法规可能要求更长的期限。",
  ],
  lossWarning: (date: string) => [
    `Routes, work sheets and violations from before ${date} are deleted, and each day one more day's. This cannot be undone.`,
    `${date} より前の走行軌跡、運転日報、違反が削除され、以後も毎日1日分ずつ削除されます。元に戻すことはできません。`,
    `${date} 之前的轨迹、行车日报和违规记录将被删除，此后每天再删除一天的记录。此操作无法撤销。`,
  ],
  askLoss: ["Delete old records?", "古い記録を削除しますか？", "要删除旧记录吗？"],
  export: ["Export", "エクスポート", "导出"],
  exportText: [
    "All of the company's data in one ZIP file. With a long history, it is large.",
    "会社の全データを1つのZIPファイルに出力します。履歴が長いとサイズが大きくなります。",
    "将公司全部数据导出为一个 ZIP 文件。历史较长时文件会很大。",
  ],
  exportAll: ["Export all data", "全データをエクスポート", "导出全部数据"],
});
