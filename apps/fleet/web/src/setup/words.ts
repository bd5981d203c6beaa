import { defineWords } from "../i18n/language.ts";

export const sectionNames = defineWords({
  vehicles: ["Vehicles", "車両", "车辆"],
  devices: ["Devices", "車載器", "设备"],
  drivers: ["Drivers", "運転者", "驾驶员"],
  shifts: ["Shifts", "乗務割", "排班"],
  zones: ["Zones", "エリア", "区域"],
  thresholds: ["Thresholds", "判定基準", "判定阈值"],
  alerts: ["Alerts", "通知", "通知"],
  company: ["Company", "会社", "公司"],
  users: ["Users", "ユーザー", "用户"],
  keys: ["API keys", "APIキー", "API 密钥"],
  audit: ["Audit log", "操作履歴", "审计日志"],
});

export const sectionTexts = defineWords({
  vehicles: [
    "Groups filter the live map. Classes share thresholds.",
    "グループは動態画面の絞り込みに、車種は判定基準の共有に使います。",
    "分组用于筛选实时地图，车型用于共用判定阈值。",
  ],
  devices: [
    "The trackers and phones that report for each vehicle.",
    "各車両の位置を送信する車載器やスマートフォンです。",
    "为各车辆上报位置的车载终端和手机。",
  ],
  drivers: [
    "A badge or a shift tells who is driving.",
    "誰が運転しているかは、IDカードまたは乗務割で判定します。",
    "通过身份卡或排班确定由谁驾驶。",
  ],
  shifts: [
    "Who drives which vehicle. A change to a past shift corrects the records.",
    "誰がどの車両に乗務するかを登録します。過去の乗務を変更すると記録も修正されます。",
    "安排驾驶员与车辆。修改过去的班次会同时更正记录。",
  ],
  zones: [
    "Depots, customers, speed limits and places to keep out of.",
    "車庫、納品先、速度制限区間、進入禁止の場所を登録します。",
    "场站、客户地点、限速路段和禁入区域。",
  ],
  thresholds: [
    "What counts as a violation. A vehicle's own values go first, then its class's, then the company's.",
    "違反とみなす基準です。車両、車種、会社の順に優先されます。",
    "判定违规的标准。优先级依次为车辆、车型、公司。",
  ],
  alerts: ["Where violations are sent as they happen.", "違反の発生をすぐに知らせる送信先です。", "发生违规时即时通知的对象。"],
  company: [
    "The clock, the map, and how long records stay.",
    "時刻、地図、記録の保存期間の設定です。",
    "时间、地图和记录保存期限。",
  ],
  users: ["Who can log in, and what they may do.", "ログインできる人とその権限です。", "可登录的人员及其权限。"],
  keys: [
    "A key lets another system do all that its role may do here.",
    "APIキーを使うと、他のシステムから権限の範囲内で操作できます。",
    "其他系统可凭密钥在其角色权限内操作。",
  ],
  audit: ["Who changed what, and who logged in.", "変更とログインの記録です。", "变更与登录的记录。"],
});

export const words = defineWords({
  setup: ["Set-up", "設定", "设置"],
  none: ["None", "なし", "无"],
  optional: ["Optional", "任意", "选填"],
  done: ["Done", "完了", "完成"],
  applies: ["Applies", "適用開始", "生效时间"],
  fromNow: ["From now on", "今から", "从现在起"],
  fromDay: ["From a past day", "過去の日付から", "从过去某天起"],
  always: ["To all records", "すべての記録に適用", "应用于全部记录"],
  firstDay: ["First day", "適用開始日", "起始日期"],
  reworks: [
    "Past violations, reports and scores are worked out again.",
    "過去の違反、帳票、スコアを再計算します。",
    "将重新计算过去的违规、报表和得分。",
  ],
  secretOnce: [
    "Copy it now. It is not shown again.",
    "今すぐコピーしてください。再表示はできません。",
    "请立即复制，之后不会再显示。",
  ],
});
