//! The log of revisions. Any process may add to it.

use anyhow::{Context, Result};

use super::dated::Dated;
use super::{Calendar, Company, Entity, Id, NOBODY};
use crate::database::{Db, Part, Schema, params};
use crate::home::Home;
use crate::refusal::{checked_name, insist};
use crate::time::{ALWAYS, Millis, now};

pub struct Store(pub(crate) Db);

pub(super) struct Revision {
    pub serial: i64,
    pub id: Id,
    pub kind: String,
    pub company: Id,
    pub name: String,
    pub from: Millis,
    json: Option<String>,
}

/// A thing as it was set, when that was done, and from when it was to hold.
pub struct Version<T> {
    pub made: Millis,
    pub from: Millis,
    pub value: T,
}

fn parse<T: Entity>(json: Option<&str>) -> Result<Option<T>> {
    Ok(json.map(serde_json::from_str).transpose()?)
}

fn name_for<T: Entity>(name: &str) -> Result<&str> {
    checked_name(&format!("a {}'s name", T::KIND), name)
}

impl Revision {
    pub(super) fn body<T: Entity>(&self) -> Result<Option<T>> {
        parse(self.json.as_deref())
    }

    /// The vehicle and the start in a shift's name, which a removal has too.
    pub(super) fn shift_key(&self) -> Result<(Id, Millis)> {
        let (vehicle, start) = self.name.split_once('@').context("it names no shift")?;
        Ok((vehicle.parse()?, start.parse()?))
    }
}

impl Store {
    pub const FILE: &str = "master.db";
    pub const SCHEMA: Schema = Schema {
        part: Part::Master,
        file: Self::FILE,
        migrations: &[include_str!("schema.sql"), include_str!("installation.sql")],
    };

    /// Makes the directory and the file, or the tables, if need be.
    pub fn open(home: &Home) -> Result<Self> {
        if home.database.is_none() {
            let data = &home.data;
            rainband::create_directory(data).with_context(|| data.display().to_string())?;
        }
        Db::open(home, &Self::SCHEMA).map(Self)
    }

    /// A database has been made for it, whereas a directory may be a slip of the finger.
    pub fn exists(home: &Home) -> bool {
        home.database.is_some() || home.data.join(Self::FILE).exists()
    }

    /// Stores all that `change` does, or if it fails, nothing.
    pub fn edit<R>(&self, change: impl FnOnce(&Edit<'_>) -> Result<R>) -> Result<R> {
        self.0.write(|| change(&self.view()))
    }

    /// For looking things up; or within [`edit`](Self::edit), a part of that.
    pub fn view(&self) -> Edit<'_> {
        Edit(&self.0)
    }

    pub(super) fn each_revision(
        &self,
        after: i64,
        through: i64,
        mut visit: impl FnMut(Revision) -> Result<()>,
    ) -> Result<()> {
        let select = "SELECT serial, id, kind, company, name, from_time, body FROM revisions \
            JOIN entities ON id = entity WHERE serial > ? AND serial <= ? ORDER BY serial";
        self.0.each(select, [after, through], |row| {
            visit(Revision {
                serial: row.get(0)?,
                id: row.get(1)?,
                kind: row.get(2)?,
                company: row.get(3)?,
                name: row.get(4)?,
                from: row.get(5)?,
                json: row.get(6)?,
            })
        })
    }
}

/// Companies and devices are named among those of the company 0.
pub struct Edit<'a>(pub(crate) &'a Db);

impl Edit<'_> {
    pub fn find<T: Entity>(&self, company: Id, name: &str) -> Result<Option<Id>> {
        let find = "SELECT id FROM entities WHERE kind = ? AND company = ? AND name = ?";
        self.0.value(find, params![T::KIND, company, name.trim()])
    }

    pub fn require<T: Entity>(&self, company: Id, name: &str) -> Result<Id> {
        let (kind, found) = (T::KIND, self.find::<T>(company, name)?);
        found
            .with_context(|| format!("there is no {kind} `{name}`; `fleet {kind} list` shows them"))
    }

    /// The company of a thing, and its name.
    pub fn describe(&self, id: Id) -> Result<Option<(Id, String)>> {
        let find = "SELECT company, name FROM entities WHERE id = ?";
        self.0.row(find, [id], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Those that are in force at this time, by name.
    pub fn list<T: Entity>(&self, company: Id, time: Millis) -> Result<Vec<(Id, String, T)>> {
        let all = "SELECT id, name, (SELECT body FROM revisions WHERE entity = id AND from_time <= ? \
            ORDER BY from_time DESC, serial DESC LIMIT 1) \
            FROM entities WHERE kind = ? AND company = ? ORDER BY name";
        let mut listed = Vec::new();
        self.0.each(all, params![time, T::KIND, company], |row| {
            if let Some(version) = parse(row.cell(2)?.as_str_or_null()?)? {
                listed.push((row.get(0)?, row.get(1)?, version));
            }
            Ok(())
        })?;
        Ok(listed)
    }

    /// The company of the thing with this id, if that is of this kind. It may have been removed.
    pub fn company_of<T: Entity>(&self, id: Id) -> Result<Option<Id>> {
        let find = "SELECT company FROM entities WHERE id = ? AND kind = ?";
        self.0.value(find, params![id, T::KIND])
    }

    pub fn name_of(&self, id: Id) -> Result<Option<String>> {
        Ok(self.describe(id)?.map(|(_, name)| name))
    }

    /// As it is now.
    pub fn calendar(&self, company: Id) -> Result<Calendar> {
        Ok(self
            .version::<Company>(company, now())?
            .unwrap_or_default()
            .calendar)
    }

    /// Each that a company has had, with its start, the oldest first.
    pub fn calendars(&self, company: Id) -> Result<Vec<(Millis, Calendar)>> {
        let all = self.versions::<Company>(company)?;
        Ok(all
            .versions()
            .map(|(from, it)| (from, it.calendar.clone()))
            .collect())
    }

    /// When a thing was ended, after a time.
    pub fn removals<T: Entity>(&self, id: Id, after: Millis) -> Result<Vec<Millis>> {
        let versions = self.versions::<T>(id)?;
        Ok(versions
            .starts()
            .filter(|&start| start > after && versions.at(start).is_none())
            .collect())
    }

    /// Its past records get the new name too.
    pub fn rename<T: Entity>(&self, company: Id, id: Id, name: &str) -> Result<()> {
        let (kind, name) = (T::KIND, name_for::<T>(name)?);
        let holder = self.find::<T>(company, name)?;
        insist!(
            holder.is_none_or(|it| it == id),
            NameTaken,
            "there is, or was, another {kind} `{name}`"
        );
        self.0.execute(
            "UPDATE entities SET name = ? WHERE id = ?",
            params![name, id],
        )?;
        Ok(())
    }

    pub fn version<T: Entity>(&self, id: Id, time: Millis) -> Result<Option<T>> {
        Ok(self.versions::<T>(id)?.at(time).cloned())
    }

    /// Also those that later revisions have replaced, in the order of their making.
    pub fn every_version<T: Entity>(&self, id: Id) -> Result<Vec<Version<T>>> {
        let select =
            "SELECT recorded_time, from_time, body FROM revisions WHERE entity = ? ORDER BY serial";
        let all = self.0.rows(select, [id], |row| {
            let (made, from) = (row.get(0)?, row.get(1)?);
            let value = parse(row.cell(2)?.as_str_or_null()?)?;
            Ok(value.map(|value| Version { made, from, value }))
        })?;
        Ok(all.into_iter().flatten().collect())
    }

    /// Finds a thing, or makes it with the defaults.
    pub fn ensure<T: Entity>(&self, company: Id, name: &str) -> Result<Id> {
        let found = self.find::<T>(company, name)?;
        found.map_or_else(|| self.set::<T>(company, name, None, |_| Ok(())), Ok)
    }

    /// Makes a thing, or changes it from a time on, by default from now.
    pub fn set<T: Entity>(
        &self,
        company: Id,
        name: &str,
        from: Option<Millis>,
        change: impl Fn(&mut T) -> Result<()>,
    ) -> Result<Id> {
        let (id, from) = match self.find::<T>(company, name)? {
            Some(id) => (id, from.unwrap_or_else(now)),
            None if T::HAS_ALWAYS_BEEN => {
                (self.create::<T>(company, name)?, from.unwrap_or(ALWAYS))
            }
            None => (self.create::<T>(company, name)?, from.unwrap_or_else(now)),
        };
        let versions = self.versions::<T>(id)?;
        // What is made earlier than it was, or made again, starts as its nearest version.
        let first = versions.nearest(from).cloned().unwrap_or_default();
        let later = versions.versions().filter(|(start, _)| *start > from);
        for (start, version) in [(from, &first)].into_iter().chain(later) {
            let mut changed = version.clone();
            change(&mut changed)?;
            changed.check()?;
            if versions.at(start) != Some(&changed) {
                self.revise(id, start, Some(serde_json::to_string(&changed)?))?;
            }
        }
        Ok(id)
    }

    /// Ends a thing at a time, by default now. Its earlier records stay.
    pub fn remove<T: Entity>(&self, company: Id, name: &str, from: Option<Millis>) -> Result<()> {
        let (id, from) = (self.require::<T>(company, name)?, from.unwrap_or_else(now));
        let versions = self.versions::<T>(id)?;
        let later = versions.starts().filter(|&start| start > from);
        [from]
            .into_iter()
            .chain(later)
            .try_for_each(|start| self.revise(id, start, None))
    }

    fn create<T: Entity>(&self, company: Id, name: &str) -> Result<Id> {
        let (kind, name) = (T::KIND, name_for::<T>(name)?);
        let has_company = company == NOBODY || self.describe(company)?.is_some();
        insist!(has_company, NotFound, "the company has been removed");
        let insert = "INSERT INTO entities (kind, company, name) VALUES (?, ?, ?) RETURNING id";
        let id: Option<i64> = self.0.value(insert, params![kind, company, name])?;
        (id.and_then(|id| id.try_into().ok())).context("the ids are used up")
    }

    fn revise(&self, id: Id, from: Millis, json: Option<String>) -> Result<()> {
        let insert =
            "INSERT INTO revisions (entity, from_time, recorded_time, body) VALUES (?, ?, ?, ?)";
        self.0.execute(insert, params![id, from, now(), json])?;
        Ok(())
    }

    fn versions<T: Entity>(&self, id: Id) -> Result<Dated<T>> {
        let select = "SELECT from_time, body FROM revisions WHERE entity = ? ORDER BY serial";
        let mut versions = Dated::default();
        self.0.each(select, [id], |row| {
            versions.set(row.get(0)?, parse(row.cell(1)?.as_str_or_null()?)?);
            Ok(())
        })?;
        Ok(versions)
    }
}
