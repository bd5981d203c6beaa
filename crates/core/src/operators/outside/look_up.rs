//! Adds to each tuple what a store has for its key.

use std::marker::PhantomData;
use std::time::Duration;

use super::Lookup;
use super::cache::Cache;
use super::stand_in::OrStandIn;
use crate::clock::nanos;
use crate::runtime::exchange::KeyFn;
use crate::{Bolt, Failure, Grouped, GroupedBy, Key, Setup, State, Stream, Task, Tuple};

const DEFAULT_LIFE: Duration = Duration::from_secs(1);

/// It holds no tuples, so unlike `Transient` it needs no flush before a watermark.
impl<K: Key, V: Tuple> State for Cache<K, V> {
    type Key = ();
}

impl<K, V> GroupedBy<K> for Cache<K, V> {}

struct LookUp<T, K, V, L> {
    key: KeyFn<T, K>,
    store: OrStandIn<L>,
    value: PhantomData<fn(V)>,
}

impl<T: Tuple, K: Key, V: Tuple, L: Lookup<K, V>> Bolt for LookUp<T, K, V, L> {
    type In = T;
    type Out = (T, Option<V>);
    type State = Cache<K, V>;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.store.start(setup)
    }

    fn preview(&self, inputs: &[T], task: &mut Task<Self>) -> Result<(), Failure> {
        let component = task.out.component();
        let life = nanos(component.expiry.unwrap_or(DEFAULT_LIFE));
        let now = nanos(task.out.uptime());
        task.state.trim(component.cached_keys, |_| false);
        let oldest = (now + 1).saturating_sub(life);
        task.state.load(&self.store, (oldest, now), |want| {
            (inputs.iter()).for_each(|input| self.key.with(input, |key| want(key)));
        })
    }

    #[inline]
    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let found = (self.key).with(input, |key| task.state.slot(key).value.clone())?;
        task.emit((input.clone(), found));
        Ok(())
    }
}

impl<'t, T: Tuple, K: Key> Grouped<'t, T, K> {
    /// Emits each tuple with what a store has for its key, if anything. Keys are asked for in
    /// batches. An answer, or the lack of one, is used for a second; see
    /// [`expire_after`](Stream::expire_after) and [`cached_keys`](Stream::cached_keys).
    ///
    /// ```
    /// use rainband::testing::BoltTest;
    /// use rainband::{Failure, Lookup};
    ///
    /// struct Digits;
    ///
    /// impl Lookup<char, u32> for Digits {
    ///     fn look_up(&self, keys: &[char]) -> Result<Vec<Option<u32>>, Failure> {
    ///         Ok(keys.iter().map(|key| key.to_digit(10)).collect())
    ///     }
    /// }
    ///
    /// let mut test = BoltTest::with(|keys| keys.key_by(|key| key).look_up("digits", Digits));
    /// test.send('7');
    /// test.send('x');
    /// assert_eq!(test.emitted(), [('7', Some(7)), ('x', None)]);
    /// ```
    pub fn look_up<V: Tuple>(
        self,
        name: &str,
        store: impl Lookup<K, V>,
    ) -> Stream<'t, (T, Option<V>)> {
        let bolt = LookUp {
            key: self.key_fn(),
            store: OrStandIn::new(store),
            value: PhantomData,
        };
        self.then(name, bolt)
    }
}
