import { defineWords } from "../../i18n/language.ts";

export const titles = defineWords({
  vehicles: ["Import vehicles", "車両の取り込み", "导入车辆"],
  drivers: ["Import drivers", "運転者の取り込み", "导入驾驶员"],
  shifts: ["Import shifts", "乗務割の取り込み", "导入排班"],
});

export const columnTexts = defineWords({
  vehicles: [
    "Columns: name, group, class, protocol and device identity. A name that exists is updated.",
    "列は車両名、グループ、車種、プロトコル、識別番号です。同名の車両は更新されます。",
    "列为名称、分组、车型、协议和设备标识。同名车辆将被更新。",
  ],
  drivers: [
    "Columns: name and badges. A name that exists is updated.",
    "列は氏名とIDカードです。同名の運転者は更新されます。",
    "列为姓名和身份卡。同名驾驶员将被更新。",
  ],
  shifts: [
    "Columns: vehicle, driver, start and end, by the company's clock. The date may have a column of its own.",
    "列は車両、運転者、開始、終了（会社の時刻）です。日付は別の列でもかまいません。",
    "列为车辆、驾驶员、开始和结束（公司时间）。日期可单独一列。",
  ],
});

export const encodingNames = defineWords({
  "utf-8": ["Unicode (UTF-8)", "Unicode（UTF-8）", "Unicode（UTF-8）"],
  shift_jis: ["Japanese (Shift_JIS)", "日本語（Shift_JIS）", "日文（Shift_JIS）"],
  gb18030: ["Chinese (GBK, GB18030)", "中国語（GBK、GB18030）", "简体中文（GBK、GB18030）"],
  "windows-1252": ["Western (Windows-1252)", "欧文（Windows-1252）", "西欧（Windows-1252）"],
});

export const dateOrderNames = defineWords({
  unsaid: ["Only dates that leave no doubt", "判別できる日付のみ", "仅限无歧义的日期"],
  ymd: ["Year, month, day", "年・月・日", "年、月、日"],
  dmy: ["Day, month, year", "日・月・年", "日、月、年"],
  mdy: ["Month, day, year", "月・日・年", "月、日、年"],
});

export const words = defineWords({
  import: ["Import", "取り込み", "导入"],
  apply: ["Import these rows", "この内容で取り込む", "导入这些行"],
  template: ["Template", "ひな形", "模板"],
  choose: ["Choose a file, or drop it here", "ファイルを選択、またはここにドロップ", "选择文件或拖放到此处"],
  chooseAgain: ["Choose it again after a change", "修正したら、もう一度選択してください", "修改后请重新选择"],
  formats: ["XLSX, XLS, ODS or CSV, up to 20 MB", "XLSX、XLS、ODS、CSV（20 MBまで）", "XLSX、XLS、ODS 或 CSV，最大20 MB"],
  encoding: ["Encoding", "文字コード", "文件编码"],
  encodingHint: [
    "The file is not UTF-8. Choose the encoding with which its first lines read right.",
    "UTF-8 以外のファイルです。先頭の行が正しく読める文字コードを選んでください。",
    "该文件不是 UTF-8。请选择能正确显示开头几行的编码。",
  ],
  dateOrder: ["Order in dates", "日付の並び順", "日期顺序"],
  ready: [
    "The file is in order. Nothing has been saved yet.",
    "問題はありません。まだ保存されていません。",
    "检查通过，尚未保存。",
  ],
  nothingNew: ["The file changes nothing.", "変更される内容はありません。", "文件中没有变更。"],
  added: ["New", "追加", "新增"],
  changed: ["Changed", "変更", "变更"],
  unchanged: ["Unchanged", "変更なし", "未变"],
  ignored: (columns: string) => [
    `These columns are not read: ${columns}`,
    `次の列は読み込みません：${columns}`,
    `以下列将被忽略：${columns}`,
  ],
  faulty: (count: number) => [
    `${count} ${count === 1 ? "error" : "errors"}. Nothing is imported until the file is mended.`,
    `${count}件のエラーがあります。修正されるまで何も取り込みません。`,
    `发现${count}处错误。修正前不会导入任何内容。`,
  ],
  errors: ["Errors", "エラー", "错误"],
  row: ["Row", "行", "行"],
  column: ["Column", "列", "列"],
  problem: ["Problem", "内容", "问题"],
  imported: (added: number, changed: number) => [
    `Imported: ${added} new, ${changed} changed`,
    `取り込みました：追加${added}件、変更${changed}件`,
    `已导入：新增${added}条，变更${changed}条`,
  ],
});
