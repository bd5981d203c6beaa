//! Lets a sink or a store that has types of its own work on records.

use std::marker::PhantomData;

use rainband_core::{Commit, Failure, Head, Key, Lookup, Setup, Sink, Transaction, Tuple};
use rainband_record::{Datum, Record};
use serde_json::Value;

/// A sink of records, which a function turns into the tuples of another.
pub(super) struct Converted<S: Sink, F> {
    pub sink: S,
    pub convert: F,
    /// The way back from a row that the sink's target has refused.
    pub reread: fn(&Value) -> Option<Record>,
}

macro_rules! delegate {
    ($($method:ident($($name:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $method(&self, $($name: $type),*) -> $result {
            self.sink.$method($($name),*)
        }
    )*};
}

impl<S: Sink, F: Fn(&Record) -> Result<S::In, Failure> + Send + Sync + 'static> Sink
    for Converted<S, F>
{
    type In = Record;
    type Batch = S::Batch;
    type Prepared = S::Prepared;

    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.sink.start(setup)
    }

    fn update(&self, batch: &mut S::Batch, records: &[Record]) -> Result<(), Failure> {
        let tuples: Result<Vec<_>, _> = records.iter().map(&self.convert).collect();
        self.sink.update(batch, &tuples?)
    }

    fn reread(&self, row: &Value) -> Option<Record> {
        (self.reread)(row)
    }

    delegate! {
        begin(transaction: Transaction, writer: usize) -> Result<S::Batch, Failure>;
        prepare(batch: S::Batch) -> Result<S::Prepared, Failure>;
        locality() -> rainband_core::Locality;
        commit(prepared: S::Prepared, commit: &Commit<'_>) -> Result<(), Failure>;
        heads() -> Result<Vec<Head>, Failure>;
        recovered() -> Result<(), Failure>;
        close() -> Result<(), Failure>;
        keeps_heads() -> bool;
        replaces() -> bool;
        transaction_limit() -> usize;
        is_durable() -> bool;
    }
}

/// Any store, by keys and values that are data.
pub(crate) struct Store(Box<dyn Lookup<Datum, Datum>>);

impl Store {
    /// A key that `key` makes nothing of is not asked for, and so is not found.
    pub(super) fn new<K: Key, V: Tuple>(
        store: impl Lookup<K, V>,
        key: impl Fn(&Datum) -> Option<K> + Send + Sync + 'static,
        value: fn(V) -> Datum,
    ) -> Self {
        Self(Box::new(Typed {
            store,
            key,
            value,
            types: PhantomData,
        }))
    }

    /// For `new`, where the key is as it is.
    pub(super) fn unless_null(key: &Datum) -> Option<Datum> {
        (!key.is_null()).then(|| key.clone())
    }
}

impl Lookup<Datum, Datum> for Store {
    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.0.start(setup)
    }

    fn look_up(&self, keys: &[Datum]) -> Result<Vec<Option<Datum>>, Failure> {
        self.0.look_up(keys)
    }
}

struct Typed<L, F, K, V> {
    store: L,
    key: F,
    value: fn(V) -> Datum,
    types: PhantomData<fn(K)>,
}

impl<K: Key, V: Tuple, L: Lookup<K, V>, F> Lookup<Datum, Datum> for Typed<L, F, K, V>
where
    F: Fn(&Datum) -> Option<K> + Send + Sync + 'static,
{
    fn start(&mut self, setup: &Setup<'_>) -> Result<(), Failure> {
        self.store.start(setup)
    }

    fn look_up(&self, keys: &[Datum]) -> Result<Vec<Option<Datum>>, Failure> {
        let asked = keys
            .iter()
            .enumerate()
            .filter_map(|(at, key)| Some((at, (self.key)(key)?)));
        let (places, asked): (Vec<_>, Vec<_>) = asked.unzip();
        let mut all = vec![None; keys.len()];
        if !asked.is_empty() {
            for (at, found) in places.into_iter().zip(self.store.look_up(&asked)?) {
                all[at] = found.map(self.value);
            }
        }
        Ok(all)
    }
}
