import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  account: ["Account", "アカウント", "账户"],
  profile: ["Profile", "プロフィール", "个人资料"],
  yourName: ["Your name", "氏名", "姓名"],
  oldPassword: ["Present password", "現在のパスワード", "当前密码"],
  newPassword: ["New password", "新しいパスワード", "新密码"],
  passwordHint: ["At least 10 characters.", "10文字以上で入力してください。", "至少10个字符。"],
  showPassword: ["Show the password", "パスワードを表示", "显示密码"],
  changePassword: ["Change password", "パスワードを変更", "修改密码"],
  changeEnds: [
    "A change logs you out everywhere else.",
    "変更すると、他の端末ではログアウトされます。",
    "修改后，其他设备将退出登录。",
  ],
  passwordChanged: ["Your password is changed", "パスワードを変更しました", "密码已修改"],
  sessions: ["Where you are logged in", "ログイン中の端末", "已登录的设备"],
  browser: ["Browser", "ブラウザー", "浏览器"],
  address: ["IP address", "IPアドレス", "IP 地址"],
  loggedIn: ["Logged in", "ログイン日時", "登录时间"],
  lastSeen: ["Last seen", "最終アクセス", "最近访问"],
  current: ["This one", "この端末", "当前设备"],
  endSession: ["End session", "セッションを終了", "结束会话"],

  welcome: ["Welcome to Fleet", "Fleet へようこそ", "欢迎使用 Fleet"],
  firstOperator: [
    "Make the first account. It is the operator's, who runs this server and may act in every company on it.",
    "最初のアカウントを作成します。このサーバーとすべての会社を管理する、システム運用者のアカウントです。",
    "请创建第一个账户。该账户为平台运营者，可管理此服务器上的所有公司。",
  ],
  createAccount: ["Create account", "アカウントを作成", "创建账户"],
  alreadySetUp: ["This server is set up already.", "このサーバーの初期設定は完了しています。", "此服务器已完成初始设置。"],
  toLogIn: ["Go to the log-in", "ログイン画面へ", "前往登录"],

  choosePassword: ["Choose your password", "パスワードの設定", "设置密码"],
  setPassword: ["Set password and log in", "設定してログイン", "设置并登录"],
  newLink: ["Need a new link?", "リンクの再発行", "需要新的链接？"],

  forgot: ["Reset your password", "パスワードの再設定", "重置密码"],
  sendLink: ["Mail me a link", "リンクをメールで受け取る", "发送重置链接"],
  linkSent: (email: string) => [
    `If ${email} has an account, a link is on its way. It works for an hour.`,
    `${email} のアカウントがあれば、リンクをお送りします。有効期間は1時間です。`,
    `如果 ${email} 已注册，重置链接将发送至该邮箱，1小时内有效。`,
  ],
  askAdmin: [
    "This server sends no mail. Ask your company's admin for a password link: they make one under Set-up, Users.",
    "このサーバーはメールを送信しません。会社の管理者に、「設定」の「ユーザー」からパスワード設定リンクを発行してもらってください。",
    "此服务器不发送邮件。请联系公司管理员，在“设置”的“用户”中为您生成密码链接。",
  ],
});
