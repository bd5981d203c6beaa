//! The id by which a shared raw log tells its own master data from any other.

use anyhow::{Context, Result};

use super::Store;

impl Store {
    /// It was drawn when the directory or the database was first used.
    pub fn installation(&self) -> Result<String> {
        let id = self.0.value("SELECT id FROM installation", ())?;
        id.context("the table `installation` has lost its row")
    }

    /// Gives this copy the right to the original's raw log.
    pub fn succeed(&self, original: &Self) -> Result<()> {
        self.set_installation(&original.installation()?)
    }

    /// Gives up that right, if the other has it.
    pub fn yield_to(&self, successor: &Self) -> Result<()> {
        match self.installation()? == successor.installation()? {
            true => self.set_installation(&format!("{:032x}", fastrand::u128(..))),
            false => Ok(()),
        }
    }

    fn set_installation(&self, id: &str) -> Result<()> {
        let update = "UPDATE installation SET id = ?";
        self.0.execute(update, [id]).map(drop)
    }
}
