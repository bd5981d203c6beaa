import { defineWords } from "../../i18n/language.ts";

export const protocolNames = defineWords({
  teltonika: ["Teltonika", "Teltonika", "Teltonika"],
  jt808: ["JT/T 808", "JT/T 808", "JT/T 808"],
  osmand: ["Phone (OsmAnd)", "スマートフォン（OsmAnd）", "手机（OsmAnd）"],
});

export const identityNames = defineWords({
  teltonika: ["IMEI", "IMEI", "IMEI"],
  jt808: ["Terminal phone number", "端末の電話番号", "终端手机号"],
  osmand: ["Device identifier", "デバイスID", "设备标识"],
});

export const protocolHints = defineWords({
  teltonika: [
    "TCP or UDP. Codec 8, 8 Extended or 16, with acknowledgement by AVL.",
    "TCP または UDP。Codec 8、8 Extended、16 のいずれかで、応答方式は AVL にします。",
    "TCP 或 UDP。使用 Codec 8、8 Extended 或 16，应答方式选 AVL。",
  ],
  jt808: [
    "TCP. The version of 2011, 2013 or 2019, without encryption.",
    "TCP。2011、2013、2019年版に対応。暗号化は無効にします。",
    "TCP。支持2011、2013、2019版，不加密。",
  ],
  osmand: [
    "For Traccar Client, OsmAnd and GPSLogger.",
    "Traccar Client、OsmAnd、GPSLogger で使えます。",
    "适用于 Traccar Client、OsmAnd 和 GPSLogger。",
  ],
});

export const words = defineWords({
  addVehicle: ["Add vehicle", "車両を追加", "添加车辆"],
  noVehicles: ["No vehicles yet", "車両は未登録です", "尚无车辆"],
  addOrImport: [
    "Add them one by one, or import a spreadsheet.",
    "1件ずつ追加するか、表計算ファイルから取り込めます。",
    "可逐个添加，也可从表格导入。",
  ],
  vehicleName: ["Name or number plate", "車両名またはナンバー", "名称或车牌号"],
  class: ["Class", "車種", "车型"],
  vehicleRemoval: [
    "Its devices are removed with it. Its past records stay.",
    "この車両の車載器も削除されます。過去の記録は残ります。",
    "其设备将一并删除，历史记录会保留。",
  ],

  addDriver: ["Add driver", "運転者を追加", "添加驾驶员"],
  noDrivers: ["No drivers yet", "運転者は未登録です", "尚无驾驶员"],
  driverName: ["Name", "氏名", "姓名"],
  badges: ["Badges", "IDカード", "身份卡"],
  badgesHint: [
    "One on each line, as the device reports it: a key's 16 hex digits, a licence number, or a phone's driver id.",
    "車載器が送信する値を1行に1つ入力します（キーの16桁の16進数、免許証番号、スマートフォンの運転者IDなど）。",
    "每行一个，与设备上报的一致：钥匙的16位十六进制数、从业资格证号或手机的驾驶员标识。",
  ],
  driverRemoval: [
    "Their badges stop counting. Their past records stay.",
    "IDカードは使えなくなります。過去の記録は残ります。",
    "其身份卡将失效，历史记录会保留。",
  ],

  addDevice: ["Add device", "車載器を追加", "添加设备"],
  noDevices: ["No devices yet", "車載器は未登録です", "尚无设备"],
  noDevicesText: [
    "Only registered devices are heard.",
    "登録済みの車載器からのデータだけを受信します。",
    "仅接收已注册设备的数据。",
  ],
  guide: ["Connect step by step", "手順に沿って接続", "按向导接入"],
  protocol: ["Protocol", "プロトコル", "协议"],
  identity: ["Identity", "識別番号", "设备标识"],
  lastHeard: ["Last heard", "最終受信", "最近通信"],
  lastFault: ["Last fault", "直近の異常", "最近异常"],
  deviceRemoval: [
    "Its messages are refused from now on. The vehicle's records stay.",
    "以後、この車載器のデータは受信しません。車両の記録は残ります。",
    "此后将拒收该设备的数据，车辆记录会保留。",
  ],
  secretId: [
    "Whoever knows it can report for this vehicle, so keep it hard to guess.",
    "このIDを知っていれば誰でも位置を送信できます。推測されにくい値にしてください。",
    "任何知道此标识的人都能为该车上报位置，请使用难以猜测的值。",
  ],
  moreSettings: ["More settings", "詳細設定", "更多设置"],
  clock: ["Time zone of its clock", "車載器の時計のタイムゾーン", "设备时钟的时区"],
  clockHint: (usual: string) => [
    `If empty: ${usual}. Change it if positions are hours ahead or behind.`,
    `空欄の場合：${usual}。時刻が数時間ずれる場合に変更します。`,
    `留空则为：${usual}。若定位时间偏差数小时，请修改。`,
  ],
  speedUnit: ["Unit of speed", "速度の単位", "速度单位"],
  speedUnitHint: [
    "Traccar Client sends knots. The OsmAnd app and GPSLogger send m/s.",
    "Traccar Client はノット、OsmAnd アプリと GPSLogger は m/s です。",
    "Traccar Client 使用节，OsmAnd 应用和 GPSLogger 使用 m/s。",
  ],
  knots: ["knots", "ノット", "节"],
  model: ["Model", "型番", "型号"],
  modelHint: [
    "Needed only for FMx640 and FMx650, such as FMC640.",
    "FMx640・FMx650（FMC640 など）の場合のみ必要です。",
    "仅 FMx640 和 FMx650（如 FMC640）需要填写。",
  ],
  wideValues: ["Its records have 16-byte values", "レコードに16バイトの値を含む", "记录中含16字节的值"],
  addresses: ["What to enter on a device", "車載器側の設定", "设备端设置"],
  serverUrl: ["Server URL", "サーバーURL", "服务器网址"],
  serverAddress: ["Server address", "サーバーアドレス", "服务器地址"],
  port: ["Port", "ポート", "端口"],
  localHost: (host: string) => [
    `A phone or tracker cannot reach “${host}”. Put this computer's network address in its place, such as 192.168.1.20 for a phone on the same Wi-Fi. On the road it takes a public address, or a VPN.`,
    `スマートフォンや車載器から「${host}」には接続できません。このコンピューターのネットワーク上のアドレス（同じWi-Fiなら 192.168.1.20 など）に置き換えてください。外出先からはグローバルアドレスかVPNが必要です。`,
    `手机或终端无法访问“${host}”。请换成本机的网络地址（同一 Wi-Fi 下如 192.168.1.20）。车辆在外行驶时需要公网地址或 VPN。`,
  ],
});
