import { defineWords } from "../i18n/language.ts";

export const sectionNames = defineWords({
  companies: ["Companies", "会社", "公司"],
  operators: ["Operators", "システム運用者", "平台运营者"],
  devices: ["Unknown devices", "未登録の車載器", "未注册设备"],
  audit: ["Audit log", "操作履歴", "审计日志"],
});

export const words = defineWords({
  operator: ["Operator", "運用管理", "平台管理"],
  operatorText: [
    "This server, and all companies on it.",
    "このサーバーと、すべての会社を管理します。",
    "管理此服务器及其上的所有公司。",
  ],
  addCompany: ["Add company", "会社を追加", "添加公司"],
  noCompanies: ["No companies yet", "会社は未登録です", "尚无公司"],
  noCompaniesText: [
    "Each company has its own vehicles and users, and sees nothing of the others.",
    "車両とユーザーは会社ごとに管理され、他社の情報は見えません。",
    "每家公司有各自的车辆和用户，彼此数据隔离。",
  ],
  rulesHint: [
    "Driving too long without a break then counts as a violation.",
    "休憩なしの長時間運転を違反として記録します。",
    "连续驾驶超时将记为违规。",
  ],
  forGood: ["For good", "無期限", "永久"],
  days: (days: number) => [`${days} days`, `${days}日`, `${days}天`],
  usersOf: (name: string) => [`Users of ${name}`, `${name} のユーザー`, `${name} 的用户`],
  export: (name: string) => [`Export ${name}`, `${name} をエクスポート`, `导出 ${name}`],
  removalText: [
    "All of its vehicles, records, users and keys are deleted. This cannot be undone, so export it first.",
    "車両、記録、ユーザー、APIキーがすべて削除されます。元に戻せないため、先にエクスポートしてください。",
    "其全部车辆、记录、用户和密钥都将被删除。此操作无法撤销，请先导出数据。",
  ],
  typeName: ["Type the company's name to confirm", "確認のため会社名を入力してください", "请输入公司名称以确认"],
  removeCompany: ["Remove company", "会社を削除", "删除公司"],
  inviteOperator: ["Invite operator", "システム運用者を招待", "邀请平台运营者"],
  operatorWarning: [
    "An operator sees and changes everything in every company.",
    "システム運用者は、すべての会社のすべての情報を閲覧・変更できます。",
    "平台运营者可查看和修改所有公司的全部数据。",
  ],
  noUnknown: ["No unknown devices", "未登録の車載器はありません", "没有未注册的设备"],
  noUnknownText: [
    "A device that connects without being registered is refused, and shows up here.",
    "登録されていない車載器からの接続は拒否され、ここに表示されます。",
    "未注册的设备连接时会被拒绝，并显示在此处。",
  ],
  lastTry: ["Last try", "最終接続", "最近连接"],
  register: ["Register", "登録", "注册"],
});
