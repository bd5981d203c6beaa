//! All that a company has, as a zip file.
//!
//! It is read in many short transactions. A single one would have the write-ahead log grow for as
//! long as the export takes.

mod fixes;
mod master_data;
mod tables;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use fleet_sheets::{Column, CsvWriter, Style};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::home::Home;
use crate::master::{Company, Id, Store, Vehicle};
use crate::office::Office;
use crate::records::{self, History};
use crate::refusal::insist;

struct Archive<'a> {
    zip: ZipWriter<BufWriter<&'a File>>,
    must_stop: &'a AtomicBool,
}

impl Archive<'_> {
    /// What is written next is this file's content.
    fn start(&mut self, name: &str) -> Result<()> {
        let options = SimpleFileOptions::default().large_file(true);
        Ok(self.zip.start_file(name, options.unix_permissions(0o600))?)
    }

    fn start_table<'h>(
        &mut self,
        name: &str,
        headings: impl Iterator<Item = &'h str>,
    ) -> Result<CsvWriter<&mut Self>> {
        self.start(&format!("{name}.csv"))?;
        let style = Style::Text;
        let columns = Vec::from_iter(headings.map(|heading| Column { heading, style }));
        Ok(CsvWriter::new(self, &columns)?)
    }
}

impl Write for Archive<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.must_stop.load(Relaxed) {
            true => Err(io::Error::other("it was called off")),
            false => self.zip.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.zip.flush()
    }
}

pub fn export(home: &Home, company: Id, file: &File, must_stop: &AtomicBool) -> Result<()> {
    let zip = ZipWriter::new(BufWriter::new(file));
    let (mut archive, store) = (Archive { zip, must_stop }, Store::open(home)?);
    let vehicles = store.view().ids::<Vehicle>(company)?;
    master_data::write(&store.0, company, &vehicles, &mut archive)?;
    let records = records::open_for(home, &store.view(), company)?;
    tables::write_office(&Office::open(home)?.0, &records, company, &mut archive)?;
    tables::write_records(&records, company, &vehicles, &mut archive)?;
    let history = History::open(home)?;
    let history = history.of(company)?;
    for &vehicle in &vehicles {
        fixes::write(&history, vehicle, &mut archive)?;
    }
    let is_there = store.view().company_of::<Company>(company)?.is_some();
    insist!(is_there, NotFound, "the company has been removed");
    Ok(archive.zip.finish()?.flush()?)
}
