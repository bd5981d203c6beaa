//! Sees that a registered device always finds room. When there is none, the oldest connection goes
//! that has named no such device, or whose device has connected again since.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::AbortHandle;

use crate::master::Id;

pub(super) struct Places {
    limit: usize,
    register: Mutex<Register>,
}

/// Connections go by serials, which rise.
#[derive(Default)]
struct Register {
    last_serial: u64,
    expendable: BTreeMap<u64, AbortHandle>,
    latest: HashMap<Id, (u64, AbortHandle)>,
}

impl Register {
    fn count(&self) -> usize {
        self.expendable.len() + self.latest.len()
    }
}

/// One connection's, until it is dropped.
pub(super) struct Place {
    places: Arc<Places>,
    serial: u64,
    device: Option<Id>,
}

impl Places {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            register: Mutex::default(),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.register.lock().count()
    }

    /// Spawns a connection's task, if room can be made for it.
    pub(super) fn spawn<F>(self: &Arc<Self>, converse: impl FnOnce(Place) -> F) -> bool
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut register = self.register.lock();
        let mut evicted = None;
        if register.count() >= self.limit {
            let Some((_, oldest)) = register.expendable.pop_first() else {
                return false;
            };
            evicted = Some(oldest);
        }
        register.last_serial += 1;
        let serial = register.last_serial;
        drop(register);
        evicted.inspect(AbortHandle::abort);
        // The task waits until it is in the register, and cannot be spawned under its lock: a
        // runtime that is ending drops it, and so its place, at once.
        let (start, started) = tokio::sync::oneshot::channel::<()>();
        let conversation = converse(Place {
            places: self.clone(),
            serial,
            device: None,
        });
        let task = tokio::spawn(async move {
            _ = started.await;
            conversation.await;
        });
        self.register
            .lock()
            .expendable
            .insert(serial, task.abort_handle());
        drop(start);
        true
    }
}

impl Place {
    pub(super) fn claim(&mut self, device: Id) {
        if self.device.is_none() {
            self.device = Some(device);
            let register = &mut *self.places.register.lock();
            if let Some(own) = register.expendable.remove(&self.serial) {
                register
                    .expendable
                    .extend(register.latest.insert(device, (self.serial, own)));
            }
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut register = self.places.register.lock();
        register.expendable.remove(&self.serial);
        if let Some(device) = self.device
            && register
                .latest
                .get(&device)
                .is_some_and(|it| it.0 == self.serial)
        {
            register.latest.remove(&device);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[test]
    fn when_it_is_full_those_go_that_have_no_device_or_have_been_replaced() {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let places = Arc::new(Places::new(2));
        // Gives what stays shared for as long as the connection is open.
        let connect = |device: Option<Id>| {
            let open = Arc::new(());
            runtime.block_on(async {
                let held = open.clone();
                places.spawn(|mut place| async move {
                    device.inspect(|&device| place.claim(device));
                    pending::<()>().await;
                    drop((held, place));
                });
                for _ in 0..5 {
                    tokio::task::yield_now().await;
                }
            });
            open
        };
        let are_open =
            |all: &[&Arc<()>]| Vec::from_iter(all.iter().map(|it| Arc::strong_count(it) > 1));

        let (first, idle, again) = (connect(Some(1)), connect(None), connect(Some(1)));
        assert_eq!(are_open(&[&first, &idle, &again]), [true, false, true]);
        let (second, third) = (connect(Some(2)), connect(Some(3)));
        assert_eq!(
            are_open(&[&first, &again, &second, &third]),
            [false, true, true, false]
        );
    }
}
