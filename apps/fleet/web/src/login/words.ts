import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  logIn: ["Log in", "ログイン", "登录"],
  forgot: ["Forgot your password?", "パスワードをお忘れですか？", "忘记密码？"],
  needsSetup: [
    "There is no user yet. Open the set-up link that the server printed when it started.",
    "ユーザーがまだいません。サーバーの起動時に表示された初期設定リンクを開いてください。",
    "尚无用户。请打开服务器启动时显示的初始设置链接。",
  ],
});
