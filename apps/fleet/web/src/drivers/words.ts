import { formatNumber } from "../i18n/format.ts";
import { defineWords } from "../i18n/language.ts";

const times = (count: number) => (count === 1 ? "Once" : `${formatNumber(count)} times`);

export const words = defineWords({
  ranking: ["Ranking", "ランキング", "排名"],
  rank: ["Rank", "順位", "名次"],
  allDrivers: ["All drivers", "運転者一覧", "全部驾驶员"],
  meanScore: ["Mean score", "平均スコア", "平均得分"],
  scored: ["Drivers with a score", "スコアのある運転者", "有得分的驾驶员"],
  breakDue: ["Break due soon", "まもなく休憩が必要", "即将需要休息"],
  mostLost: ["Most points lost to", "主な減点要因", "主要扣分项"],
  noDrivers: ["There are no drivers yet", "運転者がまだいません", "还没有驾驶员"],
  noDriversDetail: [
    "Scores need to know who drove. Add drivers under Set-up, and give them badges or shifts.",
    "スコアの算出には運転者の特定が必要です。「設定」で運転者を追加し、IDカードまたは乗務予定を登録してください。",
    "计算得分需要知道由谁驾驶。请在“设置”中添加驾驶员，并为其登记身份卡或排班。",
  ],
  days: ["Days driven", "乗務日数", "出车天数"],

  timeLeft: ["Driving time left", "残り運転可能時間", "剩余可驾驶时间"],
  untilBreak: ["Until a break", "休憩まで", "距需休息"],
  leftToday: ["Left today", "本日の残り", "今日剩余"],
  over: (time: string) => [`${time} over`, `${time}超過`, `超出${time}`],
  drivingNow: ["Driving now", "運転中", "正在驾驶"],
  resting: ["Not driving", "運転していません", "未在驾驶"],
  japan: ["By Japan's rules", "改善基準告示による", "按日本规则"],
  eu: ["By the EU's rules", "EU規則による", "按欧盟规则"],

  outOf100: ["out of 100", "100点満点", "满分100"],
  noScore: ["No score", "スコアなし", "暂无得分"],
  noScoreDetail: [
    "A score needs at least 20 km of driving in the period.",
    "スコアの算出には、期間内に20 km以上の走行が必要です。",
    "该时段内至少行驶20 km才会计算得分。",
  ],
  deductions: ["Where the points went", "減点の内訳", "扣分明细"],
  sum: (lost: string, score: string) => [
    `100 points, less ${lost} lost, leaves ${score}.`,
    `100点から${lost}点を引いて${score}点です。`,
    `100分扣除${lost}分，得${score}分。`,
  ],
  clean: (factors: string) => [`No points lost to: ${factors}.`, `減点なし：${factors}`, `未扣分：${factors}`],
  drivingTimeRules: ["Driving-time rules", "運転時間の超過", "驾驶超时"],
  speedingAmount: (time: string, rate: string) => [
    `${time} over the limit, which is ${rate}% of the driving time.`,
    `制限速度を超えた時間は${time}で、運転時間の${rate}%です。`,
    `超速${time}，占驾驶时间的${rate}%。`,
  ],
  speedingWeight: (weight: string) => [`Each 1% costs ${weight}`, `1%につき${weight}減点`, `每1%扣${weight}`],
  countAmount: (count: number, distance: string, rate: string) => [
    `${times(count)} in ${distance}, which is ${rate} per 100 km.`,
    `${distance}の走行で${formatNumber(count)}回、100 kmあたり${rate}回です。`,
    `行驶${distance}共${formatNumber(count)}次，即每100 km ${rate}次。`,
  ],
  countWeight: (weight: string) => [
    `Each one per 100 km costs ${weight}`,
    `100 kmあたり1回につき${weight}減点`,
    `每100 km每次扣${weight}`,
  ],
  points: (points: string) => [points === "1" ? "1 point" : `${points} points`, `${points}点`, `${points}分`],
  upTo: (rule: string, most: string) => [`${rule}, up to ${most}.`, `${rule}（上限${most}点）。`, `${rule}，最多扣${most}分。`],
  capped: (rule: string, full: string, most: string) => [
    `${rule}. That makes ${full}, but no more than ${most} are taken.`,
    `${rule}。計算上は${full}点ですが、上限の${most}点としています。`,
    `${rule}。按此应扣${full}分，但最多只扣${most}分。`,
  ],

  trend: ["Trend", "スコアの推移", "得分趋势"],
  byDay: ["By day", "日別", "按日"],
  byWeek: ["By week", "週別", "按周"],
});
