//! An operator cannot reject a tuple in its key function or its aggregator, so a component before
//! it does.

use rainband_core::{Failure, Stream};
use rainband_record::Record;

use super::Lane;
use super::narrowing::{Narrowing, Needs};
use crate::field::{Key, Path};
use crate::roll_call::Expect;

impl<'t> Lane<'t> {
    /// The records that have this key, and that pass `more`; the others are dead letters. Each of
    /// the `values` has to be in some record. No component is added if there is nothing to check.
    pub(crate) fn checked(
        &self,
        name: &str,
        key: &Key,
        values: &[Path],
        needs: Needs,
        more: Option<impl Fn(&Record) -> Result<(), Failure> + Send + Sync + 'static>,
    ) -> Stream<'t, Record> {
        let is_known = |path: &Path| self.fields.has(&path.name);
        if more.is_none() && key.0.iter().all(is_known) && !values.iter().any(|it| self.doubts(it))
        {
            return self.stream;
        }
        let narrowing = Narrowing::new(needs, key.0.iter().chain(values));
        let key = key.clone();
        self.process(name, values, Expect::Present, move |record, out| {
            key.check(record)?;
            more.as_ref().map_or(Ok(()), |check| check(record))?;
            narrowing.pass_on(record, out);
            Ok(())
        })
    }

    pub(crate) fn with_key(&self, name: &str, key: &Key, values: &[Path]) -> Stream<'t, Record> {
        self.checked(name, key, values, Needs::All, None::<fn(&Record) -> _>)
    }
}
