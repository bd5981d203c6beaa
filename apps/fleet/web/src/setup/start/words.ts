import { defineWords } from "../../i18n/language.ts";

export const stepNames = defineWords({
  company: ["Company", "会社", "公司"],
  vehicle: ["Vehicle", "車両", "车辆"],
  device: ["Device", "車載器", "设备"],
  position: ["First position", "最初の位置", "首个位置"],
});

export const words = defineWords({
  steps: ["Steps", "手順", "步骤"],
  addCompany: ["Add your company", "会社を登録しましょう", "添加您的公司"],
  addVehicle: ["Put a vehicle on the map", "車両を地図に表示しましょう", "让车辆出现在地图上"],
  next: ["Continue", "次へ", "下一步"],
  skip: ["Skip for now", "あとで設定する", "暂时跳过"],
  source: ["What reports its position?", "位置を送信する機器", "用什么上报位置？"],
  phone: ["A phone", "スマートフォン", "手机"],
  phoneText: [
    "With a free app. It takes two minutes.",
    "無料アプリを使います。2分ほどで完了します。",
    "使用免费应用，约需两分钟。",
  ],
  tracker: ["A tracker", "車載器", "车载终端"],
  trackerText: [
    "Teltonika, or any that speaks JT/T 808.",
    "Teltonika または JT/T 808 対応機器。",
    "Teltonika 或支持 JT/T 808 的终端。",
  ],
  connect: (vehicle: string) => [`Connect ${vehicle}`, `${vehicle} を接続`, `接入 ${vehicle}`],
  install: [
    "Install Traccar Client from the phone's app store.",
    "アプリストアから「Traccar Client」をインストールします。",
    "在手机应用商店安装 Traccar Client。",
  ],
  enterInApp: ["Enter these two in its settings.", "アプリの設定に次の2つを入力します。", "在应用的设置中填写以下两项。"],
  switchOn: [
    "Switch tracking on, and let it use the location at all times.",
    "追跡をオンにし、位置情報の利用を「常に許可」にします。",
    "开启跟踪，并允许其始终使用定位。",
  ],
  enterInTracker: [
    "Enter this in the tracker, with its maker's tool or by SMS.",
    "メーカーの設定ツールまたはSMSで、車載器に次の値を設定します。",
    "通过厂商工具或短信，在终端上设置以下内容。",
  ],
  powerOn: ["Switch it on under an open sky.", "空が見える場所で電源を入れます。", "在开阔处通电开机。"],
  waiting: ["Waiting for its first position…", "最初の位置を待っています…", "正在等待首个位置…"],
  noFix: ["It has connected, but has no position yet.", "接続しましたが、まだ測位できていません。", "设备已连接，但尚未定位。"],
  arrived: (vehicle: string) => [`${vehicle} is on the map`, `${vehicle} が地図に表示されました`, `${vehicle} 已显示在地图上`],
  setTiles: ["Set a tile server to see roads", "道路を表示するにはタイルサーバーを設定します", "设置瓦片服务器以显示道路"],
  addAnother: ["Add another", "続けて追加", "继续添加"],
  goLive: ["Go to the live map", "動態画面へ", "前往实时地图"],
});
