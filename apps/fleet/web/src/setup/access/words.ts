import { defineWords } from "../../i18n/language.ts";

export const roleTexts = defineWords({
  read_only: ["Sees the map, the records and the reports.", "動態、記録、帳票を閲覧できます。", "可查看地图、记录和报表。"],
  dispatcher: [
    "Also acknowledges warnings, and changes shifts and zones.",
    "閲覧に加えて、警告の確認と、乗務割・エリアの変更ができます。",
    "还可确认警告，修改排班和区域。",
  ],
  admin: [
    "Changes everything in the company, users included.",
    "ユーザーを含む会社のすべての設定を変更できます。",
    "可修改公司的全部设置，包括用户。",
  ],
});

export const words = defineWords({
  personName: ["Name", "氏名", "姓名"],
  role: ["Role", "権限", "角色"],
  you: ["You", "自分", "本人"],
  invited: ["Invited", "招待中", "已邀请"],
  lastSeen: ["Last seen", "最終アクセス", "最近访问"],
  invite: ["Invite user", "ユーザーを招待", "邀请用户"],
  sendInvitation: ["Invite", "招待する", "邀请"],
  noUsers: ["No users yet", "ユーザーは未登録です", "尚无用户"],
  link: ["Link to set a password", "パスワード設定リンク", "设置密码的链接"],
  linkHint: (end: string) => [
    `It works once, until ${end}.`,
    `${end} まで、1回だけ使えます。`,
    `在 ${end} 之前有效，仅可使用一次。`,
  ],
  mailed: (email: string) => [
    `The link is on its way to ${email}. You may also pass it on yourself.`,
    `${email} にリンクを送信しました。直接お伝えいただくこともできます。`,
    `链接已发送至 ${email}，您也可以直接转交。`,
  ],
  notMailed: (email: string) => [
    `This server sends no mail. Pass the link to ${email} yourself, and to nobody else.`,
    `このサーバーはメールを送信しません。このリンクを ${email} ご本人にだけお伝えください。`,
    `此服务器不发送邮件。请将链接仅转交给 ${email} 本人。`,
  ],
  makeLink: (name: string) => [`Password link for ${name}`, `${name} のパスワード設定リンク`, `${name} 的密码设置链接`],
  endSessions: (name: string) => [`Log out ${name}`, `${name} を強制ログアウト`, `强制 ${name} 退出登录`],
  endSessionsText: [
    "All their sessions and password links end. Their password still works.",
    "すべてのセッションとパスワード設定リンクが無効になります。パスワードは引き続き使えます。",
    "其所有会话和密码链接都将失效，密码仍可使用。",
  ],
  logOut: ["Log out", "ログアウトさせる", "强制退出"],
  loggedOut: ["Their sessions have ended", "セッションを終了しました", "会话已结束"],
  userRemoval: ["They are logged out at once.", "直ちにログアウトされます。", "该用户将立即退出登录。"],

  addKey: ["Add key", "キーを発行", "创建密钥"],
  keyName: ["What it is for", "用途", "用途"],
  noKeys: ["No keys yet", "APIキーはありません", "尚无密钥"],
  key: ["Key", "キー", "密钥"],
  keyHint: [
    "Send it in the header “Authorization: Bearer KEY”.",
    "ヘッダー「Authorization: Bearer キー」で送信します。",
    "请通过请求头“Authorization: Bearer 密钥”发送。",
  ],
  made: ["Made", "発行日時", "创建时间"],
  lastUsed: ["Last used", "最終使用", "最近使用"],
  openApi: ["OpenAPI document", "OpenAPI 仕様書", "OpenAPI 文档"],
  keyRemoval: [
    "Whatever uses this key stops working at once.",
    "このキーを使っている連携は直ちに停止します。",
    "使用此密钥的系统将立即失效。",
  ],

  actor: ["Who", "操作者", "操作人"],
  action: ["Action", "操作", "操作"],
  details: ["Details", "内容", "详情"],
  address: ["IP address", "IPアドレス", "IP 地址"],
  refused: ["Refused", "拒否", "已拒绝"],
  noEntries: ["Nothing has happened yet", "履歴はまだありません", "尚无记录"],
});
