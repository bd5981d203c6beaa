import { defineWords } from "../../i18n/language.ts";

export const words = defineWords({
  mail: ["Mail", "メール", "邮件"],
  mailText: [
    "For people who are not watching the map.",
    "画面を見ていない担当者にメールで知らせます。",
    "通过邮件通知未在看地图的人员。",
  ],
  noMail: [
    "This server sends no mail. Its operator has to give it a mail server first.",
    "このサーバーはメールを送信できません。システム運用者がメールサーバーを設定する必要があります。",
    "此服务器无法发送邮件，需由平台运营者先配置邮件服务器。",
  ],
  addRecipient: ["Add recipient", "送信先を追加", "添加收件人"],
  noRecipients: ["No recipients yet", "送信先は未登録です", "尚无收件人"],
  webhooks: ["Webhooks", "Webhook", "Webhook"],
  webhooksText: [
    "Signed HTTP requests to another system.",
    "署名付きのHTTPリクエストで他のシステムに知らせます。",
    "以带签名的 HTTP 请求通知其他系统。",
  ],
  addWebhook: ["Add webhook", "Webhookを追加", "添加 Webhook"],
  noWebhooks: ["No webhooks yet", "Webhookは未登録です", "尚无 Webhook"],
  url: ["URL", "URL", "网址"],
  secret: ["Signing secret", "署名用シークレット", "签名密钥"],
  secretHint: [
    "With it, the receiver checks that a request came from here.",
    "受信側で、リクエストの送信元を検証するために使います。",
    "接收方用它来验证请求来源。",
  ],
  kinds: ["Violations", "通知する違反", "通知的违规类型"],
  allKinds: ["All kinds", "すべての種類", "全部类型"],
  someKinds: (first: string, more: number) => [
    `${first}, and ${more} more`,
    `${first} ほか${more}種類`,
    `${first} 及另外${more}种`,
  ],
  state: ["State", "状態", "状态"],
  unused: ["No violation sent yet", "違反の通知なし", "尚未发送违规"],
  delivered: ["Delivered", "送信済み", "已送达"],
  failing: ["Failing", "送信エラー", "发送失败"],
  waiting: (count: string) => [`${count} waiting`, `${count}件 送信待ち`, `${count}条待发送`],
  test: (name: string) => [`Send a test to ${name}`, `${name} にテスト送信`, `向 ${name} 发送测试`],
  testDelivered: ["The test was delivered", "テスト送信に成功しました", "测试已送达"],
  testFailed: ["The test was not delivered", "テスト送信に失敗しました", "测试未能送达"],
});
