//! Pure functions that say where things go: `tasks` into workers, and workers into `seats` on nodes.

mod costs;
mod scaling;
mod seats;
mod tasks;

pub(crate) use costs::Costs;
pub(crate) use scaling::{derive_parallelism, set_parallelism};
pub(crate) use seats::{Host, Tenant, assign_seats};
pub(crate) use tasks::{lay_out, worker_loads};

/// Sets of indices that have been joined.
struct Groups(Vec<usize>);

impl Groups {
    fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The lowest index of its set.
    fn first(&self, mut index: usize) -> usize {
        while self.0[index] != index {
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }
}

#[cfg(test)]
mod tests;
