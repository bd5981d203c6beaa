//! Transactions, which may be nested.

use anyhow::Result;

use super::Db;

#[derive(Clone, Copy)]
pub(super) enum Access {
    Read,
    Write,
}

/// It is rolled back when it is dropped.
#[must_use]
pub struct Transaction<'a> {
    db: &'a Db,
    is_nested: bool,
    is_committed: bool,
}

impl Db {
    /// Stores all that `change` does, or if it fails, nothing. A part has one such transaction at a
    /// time, so the serials that are drawn in them become visible in order.
    pub fn write<R>(&self, change: impl FnOnce() -> Result<R>) -> Result<R> {
        let transaction = self.begin(Access::Write)?;
        let result = change()?;
        transaction.commit()?;
        Ok(result)
    }

    /// All that `read` sees is of one moment.
    pub fn read<R>(&self, read: impl FnOnce() -> Result<R>) -> Result<R> {
        let _moment = self.begin_read()?;
        read()
    }

    /// The moment is that of the first query. Within a transaction there is no need for another.
    fn begin_read(&self) -> Result<Option<Transaction<'_>>> {
        (self.depth.get() == 0)
            .then(|| self.begin(Access::Read))
            .transpose()
    }

    fn begin(&self, access: Access) -> Result<Transaction<'_>> {
        let is_nested = self.depth.get() > 0;
        match is_nested {
            true => self.driver.batch("SAVEPOINT nested")?,
            false => self.driver.begin(access)?,
        }
        self.depth.update(|it| it + 1);
        Ok(Transaction {
            db: self,
            is_nested,
            is_committed: false,
        })
    }
}

impl Transaction<'_> {
    fn commit(mut self) -> Result<()> {
        match self.is_nested {
            true => self.db.driver.batch("RELEASE nested")?,
            false => self.db.driver.commit()?,
        }
        self.is_committed = true;
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.db.depth.update(|it| it - 1);
        match (self.is_committed, self.is_nested) {
            (true, _) => {}
            // If this fails the outer transaction is lost too, and its commit says so.
            (false, true) => _ = self.db.driver.batch("ROLLBACK TO nested; RELEASE nested"),
            (false, false) => self.db.driver.roll_back(),
        }
    }
}
