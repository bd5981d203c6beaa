//! What can be wrong in a row, in the user's language.

use fleet_protocols::Protocol;
use fleet_sheets::{DateFault, DateOrder, Fault};

use crate::language::Language;

pub enum Problem {
    /// With the field's headings, and those that the file has.
    NoHeading(&'static [&'static str], String),
    HeadingTwice,
    OpenQuote,
    Cell(Fault),
    Missing,
    TooManyCells,
    BadName,
    /// With the row that has it first.
    Repeated(u32),
    NoSuchVehicle,
    NoSuchDriver,
    NoProtocol,
    BadIdentity(Protocol),
    DeviceTaken,
    BadgeTaken(String),
    BadBadges,
    NoDate,
    NoTime,
    FarYear,
    EndsTooEarly,
    Total,
    /// Stands for those that are not listed.
    AndMore,
}

impl Problem {
    /// `value` is the cell's, and may be empty.
    pub fn message(&self, value: &str, language: Language) -> String {
        let say = |words: [&str; 3]| language.pick(words).to_owned();
        let cause = match self {
            Self::NoHeading(names, found) => say([
                &format!(
                    "No column has the heading “{}”. This row has {found}.",
                    names[0]
                ),
                &format!(
                    "見出し「{}」の列がありません。この行にあるのは {found} です。",
                    names[1]
                ),
                &format!("没有标题为“{}”的列。此行只有 {found}。", names[2]),
            ]),
            Self::HeadingTwice => say([
                "Two columns have this heading. Rename or remove one.",
                "同じ見出しの列が2つあります。片方を変更するか削除してください。",
                "有两列使用此标题，请修改或删除其中一列。",
            ]),
            Self::OpenQuote => say([
                "A quotation mark is never closed.",
                "引用符が閉じられていません。",
                "引号没有闭合。",
            ]),
            Self::Cell(fault) => explain(*fault, language),
            Self::Missing => say([
                "This cell must not be empty.",
                "このセルは必須です。",
                "此单元格不能为空。",
            ]),
            Self::TooManyCells => say([
                "The row has more cells than there are headings. Put text with a comma in quotation marks.",
                "見出しよりセルが多い行です。カンマを含む文字は引用符で囲んでください。",
                "此行的单元格多于标题。含逗号的文字请加上引号。",
            ]),
            Self::BadName => say([
                "A name must fit on one line, and have at most 200 characters.",
                "名前は1行、200文字以内にしてください。",
                "名称须为一行，且不超过200个字符。",
            ]),
            Self::Repeated(row) => say([
                &format!("Row {row} has this already."),
                &format!("{row}行目と重複しています。"),
                &format!("与第{row}行重复。"),
            ]),
            Self::NoSuchVehicle => say([
                "There is no vehicle of this name. Add it first.",
                "この名前の車両はありません。先に登録してください。",
                "没有此名称的车辆，请先添加。",
            ]),
            Self::NoSuchDriver => say([
                "There is no driver of this name. Add them first.",
                "この名前の運転者はいません。先に登録してください。",
                "没有此姓名的驾驶员，请先添加。",
            ]),
            Self::NoProtocol => say([
                "Give the device's protocol: teltonika, jt808 or osmand.",
                "車載器のプロトコルを teltonika、jt808、osmand のいずれかで指定してください。",
                "请填写设备的协议：teltonika、jt808 或 osmand。",
            ]),
            Self::BadIdentity(Protocol::Teltonika) => say([
                "A Teltonika device goes by its IMEI: digits only, as a rule 15.",
                "Teltonika の識別番号は IMEI（通常15桁の数字）です。",
                "Teltonika 的设备标识是 IMEI（通常为15位数字）。",
            ]),
            Self::BadIdentity(Protocol::Jt808) => say([
                "A JT/T 808 device goes by its phone number: 1 to 20 digits.",
                "JT/T 808 の識別番号は端末の電話番号（1〜20桁の数字）です。",
                "JT/T 808 的设备标识是终端手机号（1至20位数字）。",
            ]),
            Self::BadIdentity(Protocol::Osmand) => say([
                "An OsmAnd id is one line of up to 128 bytes.",
                "OsmAnd のIDは1行、128バイト以内です。",
                "OsmAnd 的ID须为一行，且不超过128字节。",
            ]),
            Self::DeviceTaken => say([
                "This device is registered elsewhere. Ask the operator.",
                "この車載器は他で登録されています。システム運用者にお問い合わせください。",
                "此设备已在别处登记，请联系平台运营者。",
            ]),
            Self::BadgeTaken(badge) => say([
                &format!("Another driver has the badge {badge}."),
                &format!("IDカード {badge} は他の運転者が使っています。"),
                &format!("身份卡 {badge} 已由其他驾驶员使用。"),
            ]),
            Self::BadBadges => say([
                "A driver may have 20 badges, of up to 200 characters each.",
                "IDカードは1人20件まで、各200文字以内です。",
                "每位驾驶员最多20张身份卡，每张不超过200个字符。",
            ]),
            Self::NoDate => say([
                "The date is missing. Write it as 2027-03-01.",
                "日付がありません。2027/3/1 の形で入力してください。",
                "缺少日期，请按 2027-03-01 的格式填写。",
            ]),
            Self::Total => say([
                "This looks like a row of totals. Remove it, and any notes below the list.",
                "合計行のようです。この行と、一覧の下の注記を削除してください。",
                "此行似乎是合计行，请删除此行及列表下方的备注。",
            ]),
            Self::NoTime => say([
                "The time of day is missing. Write it as 8:00.",
                "時刻がありません。8:00 の形で入力してください。",
                "缺少时间，请按 8:00 的格式填写。",
            ]),
            Self::FarYear => say([
                "The year must be from 2000 to 2099.",
                "年は2000〜2099の範囲にしてください。",
                "年份须在2000至2099之间。",
            ]),
            Self::EndsTooEarly => say([
                "A shift must end after its start.",
                "終了は開始より後にしてください。",
                "结束时间须晚于开始时间。",
            ]),
            Self::AndMore => say([
                "There are more errors from this row on. Mend those above first.",
                "この行以降にもエラーがあります。先に上のエラーを直してください。",
                "此行起还有更多错误，请先修正以上错误。",
            ]),
        };
        match language {
            _ if value.is_empty() => cause,
            Language::En => format!("“{value}”: {cause}"),
            Language::Ja => format!("「{value}」：{cause}"),
            Language::Zh => format!("“{value}”：{cause}"),
        }
    }
}

fn explain(fault: Fault, language: Language) -> String {
    let say = |words: [&str; 3]| language.pick(words).to_owned();
    match fault {
        Fault::Failure => say([
            "The cell's formula has failed.",
            "セルの数式がエラーになっています。",
            "单元格的公式出错。",
        ]),
        Fault::Rounded => say([
            "A spreadsheet has rounded this number. Format the column as text, and enter all digits again.",
            "表計算ソフトが数字を丸めています。列の書式を「文字列」にして、全桁を入力し直してください。",
            "该数字已被表格软件舍入。请将此列设为“文本”格式，并重新输入全部位数。",
        ]),
        Fault::NotText => say([
            "A spreadsheet has taken this for a date or a time. Format the column as text, and enter it again.",
            "表計算ソフトが日付や時刻に変換しています。列の書式を「文字列」にして、入力し直してください。",
            "该内容已被表格软件转为日期或时间。请将此列设为“文本”格式后重新输入。",
        ]),
        Fault::Date(DateFault::UnknownForm) => say([
            "This is no date or time. Write it as 2027-03-01, 8:00, or 2027-03-01 8:00.",
            "日付や時刻として読めません。2027/3/1、8:00、2027/3/1 8:00 の形で入力してください。",
            "无法识别为日期或时间。请按 2027-03-01、8:00 或 2027-03-01 8:00 的格式填写。",
        ]),
        Fault::Date(DateFault::NoSuchDay) => say([
            "The calendar has no such day.",
            "存在しない日付です。",
            "该日期不存在。",
        ]),
        Fault::Date(DateFault::Either(one, other)) => say([
            &format!("This may be {one} or {other}. Choose the date order."),
            &format!("{one} とも {other} とも読めます。日付の順序を選んでください。"),
            &format!("可能是 {one}，也可能是 {other}。请选择日期顺序。"),
        ]),
        Fault::Date(DateFault::NotInOrder(order)) => {
            let [en, cjk] = match order {
                DateOrder::Ymd => ["year, month, day", "年/月/日"],
                DateOrder::Dmy => ["day, month, year", "日/月/年"],
                DateOrder::Mdy => ["month, day, year", "月/日/年"],
            };
            say([
                &format!("This is no date in the file's order: {en}."),
                &format!("このファイルの順序（{cjk}）の日付ではありません。"),
                &format!("不符合此文件的日期顺序（{cjk}）。"),
            ])
        }
    }
}
