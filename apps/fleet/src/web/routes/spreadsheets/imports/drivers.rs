//! Drivers, and their badges.

use std::collections::HashMap;

use anyhow::Result;
use fleet_sheets::{Cell, Field, Style};

use super::names::Names;
use super::problem::Problem;
use super::run::{Effect, Run, unless};
use super::{optional, required};
use crate::master::{BadgeBook, Driver, Edit, Entity, Id};
use crate::refusal::Code;
use crate::time::{Millis, now};

const NAME: usize = 0;
const BADGES: usize = 1;

#[rustfmt::skip]
pub const FIELDS: &[Field] = &[
    required(&[
        "Driver", "運転者", "驾驶员", "Driver name", "運転者名", "驾驶员姓名", "Name", "Full name", "氏名", "名前",
        "姓名", "運転手", "運転手名", "ドライバー", "ドライバー名", "乗務員", "乗務員名", "司机", "司机姓名", "駕駛員",
    ]),
    optional(&[
        "Badges", "IDカード", "身份卡", "Badge", "Badge ID", "Card", "Card ID", "Card number", "RFID", "iButton",
        "バッジ", "カード", "カード番号", "ICカード", "卡号", "IC卡", "IC卡号", "工牌",
    ]),
];
pub const STYLES: &[Style] = &[Style::Text; FIELDS.len()];

pub fn present(store: &Edit<'_>, company: Id) -> Result<Vec<Vec<Cell>>> {
    let row =
        |(_, name, driver): (_, _, Driver)| vec![Cell::Text(name), Cell::Text(joined(&driver))];
    Ok(store.list(company, now())?.into_iter().map(row).collect())
}

pub fn import(run: &mut Run<'_>) -> Result<()> {
    let (store, company, from) = (run.store, run.company, now());
    let drivers = Names::<Driver>::open(store, company)?;
    free_badges(run, &drivers, from)?;
    let (mut book, mut driver_rows) = (BadgeBook::open(store, company)?, HashMap::new());
    run.each_row(|run, row| {
        let name = run.name(row, NAME);
        let name = name.filter(|name| {
            run.once(row, NAME, &mut driver_rows, drivers.key(name))
                .is_some()
        });
        let (Some(name), Some(badges)) = (name, run.text(row, BADGES)) else {
            return Ok(None);
        };
        let known = drivers.find(&name);
        let (name, before) = (
            known.map_or(&name, |it| &it.name),
            known.map(|it| &it.version),
        );
        let driver = match run.has(BADGES) {
            true => with_badges(before, badges),
            false => before.cloned().unwrap_or_default(),
        };
        if driver.check().is_err() {
            return Ok(run.fail(row, BADGES, Problem::BadBadges));
        }
        let mut effect = Some(Effect::of(before, &driver));
        for badge in &driver.badges {
            if unless(
                Code::BadgeTaken,
                book.assign(name, std::slice::from_ref(badge)),
            )?
            .is_none()
            {
                effect = run.fail(row, BADGES, Problem::BadgeTaken(badge.clone()));
            }
        }
        set(run, name, &driver, from)?;
        Ok(effect)
    })
}

/// So that a badge can go to another driver, whichever of the two rows comes first. What is then
/// stored from the same time replaces this.
fn free_badges(run: &Run<'_>, drivers: &Names<Driver>, from: Millis) -> Result<()> {
    for row in run.sheet.rows.iter().filter(|_| run.has(BADGES)) {
        if let (Ok(Some(name)), Ok(badges)) = (row.values[NAME].text(), row.values[BADGES].text())
            && let Some(known) = drivers.find(&name)
            && with_badges(Some(&known.version), badges) != known.version
        {
            set(run, &known.name, &Driver::default(), from)?;
        }
    }
    Ok(())
}

fn set(run: &Run<'_>, name: &str, driver: &Driver, from: Millis) -> Result<Id> {
    run.store
        .set(run.company, name, Some(from), |it: &mut Driver| {
            it.badges.clone_from(&driver.badges);
            Ok(())
        })
}

fn joined(driver: &Driver) -> String {
    driver.badges.join(", ")
}

/// A cell that is as the template had it changes nothing, even if a badge has a comma in it.
fn with_badges(before: Option<&Driver>, cell: Option<String>) -> Driver {
    let cell = cell.unwrap_or_default();
    if let Some(same) = before.filter(|it| joined(it) == cell) {
        return same.clone();
    }
    let badges = cell
        .split([',', ';', '\n', '\r', '、', '，', '；'])
        .map(str::trim);
    Driver {
        badges: badges
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect(),
    }
}
