//! The installation that has the log: `{ _id: 0, installation: ID }`.

use rainband::Failure;
use rainband::mongodb::Page;
use rainband::mongodb::bson::rawdoc;

use super::store::{OWNER, Store, unreadable};

pub(super) fn read(store: &Store) -> Result<Option<String>, Failure> {
    let pages = store.find(rawdoc! { "find": OWNER })?;
    let only = pages.iter().flat_map(Page::documents).next();
    let id = only.map(|it| it.get_str("installation").map(String::from));
    id.transpose().map_err(unreadable)
}

pub(super) fn offer(store: &Store, id: &str) -> Result<(), Failure> {
    let change = rawdoc! {
        "q": { "_id": 0 },
        "u": { "$setOnInsert": { "installation": id } },
        "upsert": true,
    };
    (store.write(rawdoc! { "update": OWNER, "updates": [change] })).map(drop)
}
