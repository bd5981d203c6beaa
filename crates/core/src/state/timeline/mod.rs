//! Keyed state that goes by event time.

mod agenda;
mod watermark;

use agenda::Agenda;
use watermark::Watermark;

use super::{GroupedBy, Headed, Part, PerKey, State, Value, decode};
use crate::time::Time;
use crate::tuple::Key;

const NO_ALARM: Time = Time::MAX;

/// A value and an alarm for each key, in a bolt that goes by event time. Windows and joins are
/// built on it.
///
/// The bolt's [`alarm`](crate::Bolt::alarm) is called for a key when the watermark has reached the
/// time given to [`wake_at`](Self::wake_at). There is a *current key* in `execute`, `alarm` and
/// `end`.
///
/// ```
/// use std::time::Duration;
///
/// use rainband::testing::{Feed, TestRun};
/// use rainband::{Bolt, Failure, Task, Time, Timeline, Topology};
///
/// /// Names each device that has been silent for a second.
/// struct Silence;
///
/// impl Bolt for Silence {
///     type In = (char, Time);
///     type Out = char;
///     type State = Timeline<char, Time>;
///
///     fn execute(&self, &(_, time): &Self::In, task: &mut Task<Self>) -> Result<(), Failure> {
///         let limit = task.state.value();
///         *limit = (time + Duration::from_secs(1)).max(*limit);
///         let limit = *limit;
///         task.state.wake_at(limit);
///         Ok(())
///     }
///
///     fn alarm(&self, time: Time, task: &mut Task<Self>) -> Result<(), Failure> {
///         match *task.state.value() {
///             limit if limit > time => task.state.wake_at(limit),
///             _ => {
///                 task.out.emit(*task.state.key());
///                 task.state.remove();
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let (t, beats) = (Topology::new(), Feed::new());
/// let silent = t
///     .spout("beats", beats.spout())
///     .event_time(|beat: &(char, Time)| beat.1, Duration::ZERO)
///     .key_by(|beat| &beat.0)
///     .then("silence", Silence)
///     .collect("silent");
/// beats.send([('a', Time(0)), ('b', Time(0)), ('b', Time(900)), ('b', Time(1800))]);
/// let _run = TestRun::start(t)?;
/// assert_eq!(silent.take(), ['a']);
/// # Ok::<(), rainband::Error>(())
/// ```
pub struct Timeline<K, V> {
    /// Each value, under the time of its alarm.
    keys: PerKey<K, Headed<Time, V>>,
    watermark: Watermark,
    agenda: Agenda<K>,
    /// While an alarm rings: the next that it has asked for.
    next_alarm: Option<Time>,
    /// The time of an alarm that rings ahead of the watermark, while it does.
    hastened: Time,
}

/// A call that a [`Timeline`] is due, for its current key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Alarm(Time),
    End,
}

impl<K: Key, V: Value> Timeline<K, V> {
    /// No tuple before this time is expected any more. It never goes back, also not in a later run.
    ///
    /// In an alarm that a key's sorted tuples have brought on, it is for that key alone.
    #[inline(always)]
    pub fn watermark(&self) -> Time {
        self.watermark.time().max(self.hastened)
    }

    /// The current key.
    #[inline(always)]
    #[track_caller]
    pub fn key(&self) -> &K {
        self.keys.key()
    }

    /// The current key's value, if it has one. This does not count as a change.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self) -> Option<&V> {
        self.keys.get().map(|value| &value.body)
    }

    /// The current key's value, which starts as the default.
    #[inline(always)]
    #[track_caller]
    pub fn value(&mut self) -> &mut V
    where
        V: Default,
    {
        let first = || Headed {
            head: NO_ALARM,
            body: V::default(),
        };
        &mut self.keys.value_or_insert_with(first).body
    }

    /// Forgets the current key's value and its alarm, and returns the value.
    #[track_caller]
    pub fn remove(&mut self) -> Option<V> {
        self.next_alarm = self.next_alarm.map(|_| NO_ALARM);
        self.keys.remove().map(|value| value.body)
    }

    /// Sets the current key's alarm, unless it has an earlier one. An alarm rings once.
    ///
    /// # Panics
    ///
    /// If the key has no value.
    #[inline(always)]
    #[track_caller]
    pub fn wake_at(&mut self, time: Time) {
        let alarm = self.keys.get().expect("an alarm needs a value").head;
        match &mut self.next_alarm {
            Some(next) => *next = time.min(*next),
            None if time < alarm => self.set_alarm(time),
            None => {}
        }
    }

    /// How many keys of this task have a value.
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    /// Whether no key of this task has a value.
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// This task's keys and values, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.keys.iter().map(|(key, value)| (key, &value.body))
    }

    fn set_alarm(&mut self, time: Time) {
        self.keys.value_or_insert_with(|| unreachable!()).head = time;
        if time != NO_ALARM {
            self.agenda.add(time, self.keys.key().clone());
        }
    }

    /// Lists every alarm once, in place of whatever the agenda has.
    #[cold]
    fn rewrite_agenda(&mut self) {
        self.agenda = Agenda::default();
        for (key, value) in self.keys.iter().filter(|(_, value)| value.head != NO_ALARM) {
            self.agenda.add(value.head, key.clone());
        }
    }
}

impl<K: Key, V: Value> Default for Timeline<K, V> {
    fn default() -> Self {
        Self {
            keys: PerKey::default(),
            watermark: Watermark::default(),
            agenda: Agenda::default(),
            next_alarm: None,
            hastened: Time::MIN,
        }
    }
}

impl<K: Key, V: Value> State for Timeline<K, V> {
    type Key = K;
    const KEYED: bool = true;
    const TIMED: bool = true;

    fn hint(&self, hashes: &[u64], hints: &mut Vec<u32>) {
        self.keys.hint(hashes, hints);
    }

    #[inline(always)]
    fn prefetch(&self, hint: u32) {
        self.keys.prefetch(hint);
    }

    #[inline(always)]
    fn prefetch_contents(&self, hint: u32) {
        self.keys.prefetch_contents(hint);
    }

    #[inline(always)]
    fn select(&mut self, hint: u32, hash: u64, key: &K) {
        self.keys.select(hint, hash, key);
    }

    fn deselect(&mut self) {
        self.keys.deselect();
        self.next_alarm = None;
    }

    #[inline(always)]
    fn begin_call(&mut self) {
        self.keys.begin_call();
    }

    fn parts<'a>(&'a mut self, parts: &mut Vec<&'a mut dyn Part>) {
        parts.push(self.keys.values_part());
        parts.push(&mut self.watermark);
    }

    fn alarms(&mut self) -> Option<&mut impl Alarms<Key = K>> {
        Some(self)
    }
}

impl<K: Key, V> GroupedBy<K> for Timeline<K, V> {}

/// The engine's side of a [`Timeline`].
pub trait Alarms {
    type Key;

    /// After the values have been loaded.
    fn resume(&mut self);
    fn advance(&mut self, watermark: Time);
    fn watermark(&self) -> Time;
    /// No alarm is earlier than this.
    fn first(&self) -> Time;
    /// Makes each key due for its end. No alarm may be due.
    fn begin_end(&mut self);
    /// Makes the current key due for its alarm, which is at this time. No other call may be due.
    fn hasten(&mut self, alarm: Time);
    /// Selects the next key that is due. It stays so until `pass` or `give_up`.
    fn select_due(&mut self) -> Option<Due>;
    /// What the selected key is due for, even if its call has removed it.
    fn due(&self) -> Due;
    fn due_key(&self) -> &Self::Key;
    /// The call has succeeded.
    fn pass(&mut self);
    /// Forgets the current key, and returns its value as JSON, if it has such a form.
    fn give_up(&mut self) -> serde_json::Value;
    /// The current key's alarm.
    fn alarm(&self) -> Option<Time>;
    /// Forgets the current key.
    fn forget(&mut self);
}

impl<K: Key, V: Value> Alarms for Timeline<K, V> {
    type Key = K;

    fn resume(&mut self) {
        self.rewrite_agenda();
    }

    fn advance(&mut self, watermark: Time) {
        self.watermark.advance(watermark);
        // An alarm that is moved leaves its old entry behind, which may be far in the future.
        if self.agenda.is_bloated(self.keys.len()) {
            self.rewrite_agenda();
        }
    }

    fn watermark(&self) -> Time {
        self.watermark.time()
    }

    fn first(&self) -> Time {
        self.agenda.first()
    }

    fn begin_end(&mut self) {
        let keys = self.keys.iter().map(|(key, _)| key.clone()).collect();
        self.agenda.begin_round(Due::End, keys);
    }

    fn hasten(&mut self, alarm: Time) {
        (self.agenda).begin_round(Due::Alarm(alarm), [self.keys.key().clone()].into());
        self.hastened = alarm;
    }

    #[inline(always)]
    fn select_due(&mut self) -> Option<Due> {
        loop {
            let due = self.agenda.select(self.watermark.time(), &mut self.keys)?;
            match (due, self.keys.get()) {
                (Due::Alarm(time), Some(value)) if value.head == time => {
                    self.next_alarm = Some(NO_ALARM);
                    return Some(due);
                }
                (Due::End, Some(_)) => return Some(due),
                _ => {
                    self.agenda.pass();
                    self.hastened = Time::MIN;
                }
            }
        }
    }

    fn due(&self) -> Due {
        self.agenda.due()
    }

    fn due_key(&self) -> &K {
        self.keys.key()
    }

    #[inline(always)]
    fn pass(&mut self) {
        self.agenda.pass();
        self.hastened = Time::MIN;
        if let Some(next) = self.next_alarm.take()
            && self.keys.get().is_some()
        {
            self.set_alarm(next);
        }
    }

    fn give_up(&mut self) -> serde_json::Value {
        let mut bytes = Vec::new();
        let written = self.remove().map(|value| value.write(&mut bytes));
        self.pass();
        written
            .and_then(|_| decode(&mut &bytes[..]).ok())
            .unwrap_or_default()
    }

    fn alarm(&self) -> Option<Time> {
        Some(self.keys.get()?.head).filter(|&time| time != NO_ALARM)
    }

    fn forget(&mut self) {
        self.remove();
    }
}
