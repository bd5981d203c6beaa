import { defineWords } from "../i18n/language.ts";

export const words = defineWords({
  map: ["Map", "地図", "地图"],
  zoomIn: ["Zoom in", "拡大", "放大"],
  zoomOut: ["Zoom out", "縮小", "缩小"],
  showAll: ["Show all", "全体を表示", "显示全部"],
});
