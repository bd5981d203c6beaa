//! Lists go a page at a time. A cursor is the key of the last item, so changes between two pages
//! neither repeat nor hide any other.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::refusal::{Code, insist};

const USUAL_LIMIT: usize = 100;
const HIGHEST_LIMIT: usize = 10_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// By default 100.
    #[param(minimum = 1, maximum = 10_000)]
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next: Option<String>,
}

impl Paging {
    pub fn after<K: DeserializeOwned>(&self) -> Result<Option<K>> {
        let read = |cursor| serde_json::from_slice(&hex::decode(cursor).ok()?).ok();
        let refusal = || Code::Invalid.because("`after` must be the `next` of a page of this list");
        self.after
            .as_ref()
            .map(|cursor| read(cursor).ok_or_else(refusal))
            .transpose()
    }

    /// How many rows to read: one more than a page has, which shows whether there is another.
    pub fn wanted(&self) -> Result<usize> {
        let limit = self.limit.unwrap_or(USUAL_LIMIT);
        insist!(
            (1..=HIGHEST_LIMIT).contains(&limit),
            Invalid,
            "`limit` must be from 1 to {HIGHEST_LIMIT}"
        );
        Ok(limit + 1)
    }

    /// From rows that start after the cursor.
    pub fn page<T, K: Serialize>(
        &self,
        mut items: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        let limit = self.wanted()? - 1;
        let last = (items.len() > limit).then(|| serde_json::to_vec(&key(&items[limit - 1])));
        items.truncate(limit);
        Ok(Page {
            items,
            next: last.transpose()?.map(hex::encode),
        })
    }

    /// From a whole list, in any order. No two items have the same key.
    pub fn of_all<T, K: Ord + Serialize + DeserializeOwned>(
        &self,
        mut all: Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> Result<Page<T>> {
        if let Some(after) = self.after::<K>()? {
            all.retain(|it| key(it) > after);
        }
        all.sort_by_cached_key(&key);
        self.page(all, key)
    }
}

impl<T> Page<T> {
    pub fn try_map<U>(self, change: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        Ok(Page {
            items: self.items.into_iter().map(change).collect::<Result<_>>()?,
            next: self.next,
        })
    }
}
