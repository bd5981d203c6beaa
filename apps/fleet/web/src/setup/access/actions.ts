// The audit log names an action by its operation in the OpenAPI document, mostly as a verb and a noun.

import { defineWords } from "../../i18n/language.ts";

const verbs: Record<string, ((noun: string) => string) | undefined> = defineWords({
  create: (noun: string) => [`Add ${noun}`, `${noun}を追加`, `添加${noun}`],
  update: (noun: string) => [`Change ${noun}`, `${noun}を変更`, `修改${noun}`],
  remove: (noun: string) => [`Remove ${noun}`, `${noun}を削除`, `删除${noun}`],
  test: (noun: string) => [`Test ${noun}`, `${noun}をテスト`, `测试${noun}`],
  export: (noun: string) => [`Export ${noun}`, `${noun}をエクスポート`, `导出${noun}`],
});

const nouns: Record<string, string | undefined> = defineWords({
  company: ["company", "会社", "公司"],
  class: ["class", "車種", "车型"],
  vehicle: ["vehicle", "車両", "车辆"],
  device: ["device", "車載器", "设备"],
  driver: ["driver", "運転者", "驾驶员"],
  shift: ["shift", "乗務", "班次"],
  zone: ["zone", "エリア", "区域"],
  user: ["user", "ユーザー", "用户"],
  operator: ["operator", "システム運用者", "平台运营者"],
  key: ["API key", "APIキー", " API 密钥"],
  webhook: ["webhook", "Webhook", " Webhook"],
  recipient: ["mail recipient", "メール送信先", "邮件收件人"],
  me: ["own account", "自分のアカウント", "本人账户"],
});

const others: Record<string, string | undefined> = defineWords({
  set_up: ["First set-up", "初期設定", "初始设置"],
  log_in: ["Log in", "ログイン", "登录"],
  log_out: ["Log out", "ログアウト", "退出登录"],
  set_password: ["Set password by link", "リンクからパスワードを設定", "通过链接设置密码"],
  change_password: ["Change password", "パスワードを変更", "修改密码"],
  request_password_reset: ["Ask for a password link", "パスワード再設定を依頼", "申请重置密码"],
  create_password_link: ["Make password link", "パスワード設定リンクを発行", "生成密码链接"],
  end_session: ["End own session", "自分のセッションを終了", "结束本人会话"],
  end_user_sessions: ["Log out user", "ユーザーを強制ログアウト", "强制用户退出"],
  import_vehicles: ["Import vehicles", "車両を取り込み", "导入车辆"],
  import_drivers: ["Import drivers", "運転者を取り込み", "导入驾驶员"],
  import_shifts: ["Import shifts", "乗務割を取り込み", "导入排班"],
  report_work_sheets: ["Download work sheets", "運転日報をダウンロード", "下载行车日报"],
  report_vehicles: ["Download summary by vehicle", "車両別月報をダウンロード", "下载车辆月报"],
  report_drivers: ["Download summary by driver", "運転者別月報をダウンロード", "下载驾驶员月报"],
  report_violations: ["Download violations", "違反一覧をダウンロード", "下载违规明细"],
  get_vehicles_template: ["Download vehicles", "車両一覧をダウンロード", "下载车辆列表"],
  get_drivers_template: ["Download drivers", "運転者一覧をダウンロード", "下载驾驶员列表"],
  get_shifts_template: ["Download template for shifts", "乗務割のひな形をダウンロード", "下载排班模板"],
  acknowledge: ["Acknowledge warnings", "警告を確認", "确认警告"],
});

/** One that has no words here is shown as the API names it. */
export function actionName(action: string): string {
  const [verb = "", ...rest] = action.split("_");
  const noun = nouns[rest.join("_")];
  return others[action] ?? (noun && verbs[verb]?.(noun)) ?? action;
}
