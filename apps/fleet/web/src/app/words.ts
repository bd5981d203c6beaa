import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  navigation: ["Main navigation", "メインメニュー", "主导航"],
  live: ["Live", "動態", "实时"],
  vehicles: ["Vehicles", "車両", "车辆"],
  drivers: ["Drivers", "運転者", "驾驶员"],
  reports: ["Reports", "帳票", "报表"],
  setup: ["Set-up", "設定", "设置"],
  operator: ["Operator", "運用管理", "平台管理"],
  account: ["Account", "アカウント", "账户"],
  logOut: ["Log out", "ログアウト", "退出登录"],
  noPage: ["There is no such page", "ページが見つかりません", "页面不存在"],
  notAllowed: ["Your role does not allow this page", "このページを表示する権限がありません", "您没有查看此页面的权限"],
  home: ["Go to the start page", "トップページへ", "返回首页"],
});
