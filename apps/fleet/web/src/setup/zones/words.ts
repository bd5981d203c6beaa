import { defineWords } from "../../i18n/language.ts";

export const shapeNames = defineWords({
  circle: ["Circle", "円", "圆形"],
  polygon: ["Polygon", "多角形", "多边形"],
  corridor: ["Corridor", "道路沿い", "线路"],
});

export const shapeHints = defineWords({
  circle: [
    "Click or tap its centre on the map. Drag the edge to change its size.",
    "地図上で中心をクリックまたはタップします。縁をドラッグすると大きさを変えられます。",
    "在地图上点击圆心，拖动边缘可调整大小。",
  ],
  polygon: [
    "Click or tap each corner on the map. Drag a corner to move it, or an edge to add one.",
    "地図上で頂点を順にクリックまたはタップします。頂点のドラッグで移動、辺のドラッグで頂点を追加できます。",
    "在地图上依次点击各顶点。拖动顶点可移动，拖动边可增加顶点。",
  ],
  corridor: [
    "Click or tap along the road. Drag a point to move it, or the line to add one.",
    "道路に沿ってクリックまたはタップします。点のドラッグで移動、線のドラッグで点を追加できます。",
    "沿道路依次点击。拖动点可移动，拖动线可增加点。",
  ],
});

export const words = defineWords({
  add: ["Add zone", "エリアを追加", "添加区域"],
  none: ["No zones yet", "エリアは未登録です", "尚无区域"],
  shape: ["Shape", "形状", "形状"],
  undo: ["Undo", "元に戻す", "撤销"],
  radius: ["Radius (m)", "半径（m）", "半径（m）"],
  reach: ["To each side (m)", "片側の幅（m）", "单侧宽度（m）"],
  speedLimit: ["Speed limit (km/h)", "制限速度（km/h）", "限速（km/h）"],
  danger: ["Danger zone", "危険エリア", "危险区域"],
  dangerHint: ["A vehicle that enters it raises a warning.", "車両が進入すると警告を出します。", "车辆进入时发出警告。"],
  confirm: ["Time to confirm (s)", "判定までの時間（秒）", "确认时长（秒）"],
  confirmHint: [
    "How long a vehicle must stay in it, or out of it, for that to count.",
    "進入・退出とみなすまでの継続時間です。",
    "进入或离开须持续这么久才计入。",
  ],
  more: ["Coordinates and more", "座標・詳細設定", "坐标及更多设置"],
  points: ["Coordinates", "座標", "坐标"],
  pointsHint: [
    "Latitude, longitude in WGS-84, a point on each line.",
    "緯度, 経度（WGS-84）を1行に1点ずつ入力します。",
    "纬度, 经度（WGS-84），每行一个点。",
  ],
  badLine: (line: number) => [
    `Line ${line} of the coordinates is no latitude and longitude.`,
    `座標の${line}行目が緯度・経度として読めません。`,
    `坐标第${line}行不是有效的纬度和经度。`,
  ],
  oneCentre: ["A circle needs one point: its centre.", "円には中心の1点が必要です。", "圆形需要一个点作为圆心。"],
  tooFew: (least: number) => [`It needs at least ${least} points.`, `${least}点以上が必要です。`, `至少需要${least}个点。`],
  place: ["Latitude, longitude", "緯度, 経度", "纬度, 经度"],
  go: ["Go there", "移動", "前往"],
  badPlace: ["Write it as in 35.681, 139.767", "35.681, 139.767 の形式で入力してください", "请按 39.904, 116.391 的格式输入"],
  removal: ["Its past visits and violations stay.", "過去の立ち寄りと違反の記録は残ります。", "过去的停留和违规记录会保留。"],
});
