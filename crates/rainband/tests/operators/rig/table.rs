//! Durable, exactly-once output of any type.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rainband::{Stream, Tuple};

use crate::kit::Db;
use crate::support::shared;

/// Its [`Db`] stores each row's place in a list of all that were ever emitted.
pub struct Table<T: 'static> {
    db: &'static Db,
    emitted: &'static Mutex<Vec<T>>,
}

impl<T: Tuple> Table<T> {
    pub fn new(db: &'static Db) -> Self {
        Self {
            db,
            emitted: shared(),
        }
    }

    pub fn fill(&self, name: &str, rows: Stream<'_, T>) {
        let emitted = self.emitted;
        let places = rows.map(&format!("{name}.places"), move |row| {
            let mut emitted = emitted.lock().unwrap();
            emitted.push(row.clone());
            emitted.len() as u32 - 1
        });
        places.global().sink(name, self.db);
    }

    /// The committed rows by transaction, those of each task in their order.
    pub fn batches(&self) -> BTreeMap<u64, Vec<T>> {
        let (emitted, mut batches) = (self.emitted.lock().unwrap(), BTreeMap::<_, Vec<_>>::new());
        for (id, places) in self.db.commits() {
            let rows = places.iter().map(|&place| emitted[place as usize].clone());
            batches.entry(id).or_default().extend(rows);
        }
        batches
    }

    pub fn rows(&self) -> Vec<T> {
        self.batches().into_values().flatten().collect()
    }

    /// Each row with its transaction.
    pub fn dated_rows(&self) -> Vec<(u64, T)> {
        let date = |(id, rows): (u64, Vec<T>)| rows.into_iter().map(move |row| (id, row));
        self.batches().into_iter().flat_map(date).collect()
    }
}
