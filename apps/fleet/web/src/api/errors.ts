import { defineWords } from "../i18n/language.ts";

export class ApiError extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

export const hasCode = (error: unknown, code: string) => error instanceof ApiError && error.code === code;

const titles = defineWords({
  invalid: ["That is not valid", "入力内容が正しくありません", "输入内容无效"],
  encoding: ["The file has another encoding", "ファイルの文字コードが異なります", "文件编码不符"],
  weak_password: ["A password needs at least 10 characters", "パスワードは10文字以上にしてください", "密码至少需要10个字符"],
  bad_link: ["This link is used or has expired", "このリンクは使用済みか期限切れです", "此链接已使用或已过期"],
  not_logged_in: ["Please log in", "ログインしてください", "请先登录"],
  wrong_password: ["The email or password is wrong", "メールアドレスまたはパスワードが違います", "邮箱或密码错误"],
  forbidden: ["Your role does not allow this", "この操作を行う権限がありません", "您没有执行此操作的权限"],
  not_found: ["That was not found", "見つかりません", "未找到"],
  name_taken: ["That name is already used", "その名前はすでに使われています", "该名称已被使用"],
  email_taken: ["That email is already used", "そのメールアドレスはすでに使われています", "该邮箱已被使用"],
  badge_taken: ["Another driver has that badge", "そのIDカードは別の運転者に登録されています", "该身份卡已属于其他驾驶员"],
  device_taken: ["That device is already registered", "その車載器はすでに登録されています", "该设备已注册"],
  in_use: ["That is still in use", "使用中のため削除できません", "仍在使用中"],
  last_operator: ["The last operator cannot be removed", "最後のシステム運用者は削除できません", "不能删除最后一名平台运营者"],
  too_large: ["That is too large", "サイズが大きすぎます", "内容过大"],
  too_many_attempts: [
    "Too many attempts. Wait a few minutes",
    "試行回数が多すぎます。数分後にお試しください",
    "尝试次数过多，请几分钟后再试",
  ],
  busy: [
    "The server is busy. Try again shortly",
    "サーバーが混み合っています。少し待ってからお試しください",
    "服务器繁忙，请稍后再试",
  ],
  unreachable: ["The server cannot be reached", "サーバーに接続できません", "无法连接服务器"],
  failed: ["Something went wrong", "エラーが発生しました", "出现错误"],
});

/** For these, the server's message says no more than the title. */
const PLAIN_CODES = new Set(["wrong_password", "weak_password", "bad_link", "not_logged_in", "unreachable"]);

/** What went wrong in the user's language, and the server's own words on it. */
export function describeError(error: unknown): { title: string; detail: string } {
  const code = error instanceof ApiError ? error.code : "failed";
  const message = error instanceof Error ? error.message : String(error);
  return { title: (titles as Record<string, string>)[code] ?? titles.failed, detail: PLAIN_CODES.has(code) ? "" : message };
}
