//! The words of a mail.

use std::collections::BTreeMap;

use fleet_notices::one_line;

use super::parcel::Message;
use crate::language::Language;
use crate::master::{Calendar, Id};
use crate::records::Violation;
use crate::words::{violation_kind, violation_unit};

pub struct Letter<'a> {
    pub company: Id,
    pub company_name: String,
    pub calendar: Calendar,
    pub language: Language,
    pub public_url: Option<&'a str>,
}

impl Letter<'_> {
    /// `others` are the numbers of those that are not listed, by kind. `None` if there is nothing to say.
    pub fn write(&self, listed: &[Violation], others: &BTreeMap<&str, usize>) -> Option<Message> {
        let (first, language) = (listed.first()?, self.language);
        let mut subject = format!(
            "[{}] {}: {}",
            self.company_name,
            violation_kind(&first.kind, language),
            first.vehicle
        );
        let more = listed.len() - 1 + others.values().sum::<usize>();
        if more > 0 {
            subject += &language.pick([
                format!(", and {more} more"),
                format!(" ほか{more}件"),
                format!("，另有{more}条"),
            ]);
        }
        let mut paragraphs = Vec::from_iter(listed.iter().map(|it| self.paragraph(it)));
        if !others.is_empty() {
            let heading = language.pick(["Not listed here:", "このほかの警告:", "未列出的警告："]);
            let counts = others
                .iter()
                .map(|(kind, count)| format!("{}: {count}", violation_kind(kind, language)));
            paragraphs.push([heading.into()].into_iter().chain(counts).collect());
        }
        paragraphs.push(self.footer());
        // A name must not start a line of its own, where it could pass for ours.
        let lines = paragraphs.join(&String::new());
        Some(Message::Mail {
            subject,
            text: lines.iter().map(|line| one_line(line) + "\n").collect(),
        })
    }

    fn paragraph(&self, it: &Violation) -> Vec<String> {
        let language = self.language;
        let start = self.calendar.time_zone.to_datetime(it.start_time.0);
        let mut lines = vec![format!(
            "{}  {}",
            start.strftime("%Y-%m-%d %H:%M:%S"),
            violation_kind(&it.kind, language)
        )];
        let unit = violation_unit(&it.kind, language);
        let measure =
            |value: Option<f64>| Some(format!("{} {}", (value? * 100.0).round() / 100.0, unit?));
        let facts = [
            (["Vehicle", "車両", "车辆"], Some(it.vehicle.clone())),
            (["Driver", "運転者", "驾驶员"], it.driver.clone()),
            (["Zone", "エリア", "区域"], it.zone.clone()),
            (["Peak", "最大値", "峰值"], measure(it.peak)),
            (["Limit", "基準値", "限值"], measure(it.threshold)),
        ];
        lines.extend(
            facts
                .into_iter()
                .filter_map(|(label, value)| Some(format!("{}: {}", language.pick(label), value?))),
        );
        let (date, _) = self.calendar.day_of(it.start_time.millis());
        lines.extend(self.public_url.map(|url| {
            format!(
                "{url}/#/c/{}/vehicles/{}/{date}",
                self.company, it.vehicle_id
            )
        }));
        lines
    }

    fn footer(&self) -> Vec<String> {
        let name = &self.company_name;
        let zone = self.calendar.time_zone.iana_name().map(|zone| {
            format!(
                "{}: {zone}",
                self.language.pick(["Time zone", "タイムゾーン", "时区"])
            )
        });
        let why = self.language.pick([
            format!("An admin of {name} has put this address on the list for warnings, and can take it off."),
            format!("このアドレスは{name}の警告の通知先です。配信の停止は管理者にご依頼ください。"),
            format!("此地址是{name}的警告收件地址。如需停止接收，请联系管理员。"),
        ]);
        zone.into_iter().chain([why]).collect()
    }
}

pub fn trial(company_name: &str, language: Language) -> Message {
    let title = language.pick(["Test mail", "テストメール", "测试邮件"]);
    let text = language.pick([
        "This is a test. Warnings will come to this address.",
        "これはテストです。警告はこのアドレスに届きます。",
        "这是一封测试邮件。警告将发送到此地址。",
    ]);
    Message::Mail {
        subject: format!("[{company_name}] {title}"),
        text: text.into(),
    }
}
