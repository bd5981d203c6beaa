use std::cmp::{self, Ordering};

use serde::{Deserialize, Serialize};

use super::Time;

/// How far a partition, a task or a stream has got. It travels in order with the tuples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// No tuple before this is expected.
    pub watermark: Time,
    pub flow: Flow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Flow {
    Active,
    /// It holds back the others, but leads none that is idle: a file may be years ahead of that.
    Bounded,
    /// It holds back no other.
    Idle,
    /// The input of this run is over. A replay makes it active again.
    Ended,
}

impl Progress {
    pub(crate) const START: Self = Self {
        watermark: Time::MIN,
        flow: Flow::Active,
    };

    /// Of several inputs together: the slowest that is active, or else the furthest that is idle.
    /// One that has ended, perhaps far ahead, counts only when all have.
    pub(crate) fn of_all(inputs: impl Iterator<Item = Self>) -> Self {
        let mut floor = None;
        let others = Self::of_unbounded(inputs.filter(|input| {
            if input.flow == Flow::Bounded {
                floor = Some(input.watermark.min(floor.unwrap_or(Time::MAX)));
            }
            input.flow != Flow::Bounded
        }));
        floor.map_or(others, |floor| Self {
            watermark: match others.flow {
                Flow::Ended => floor,
                _ => floor.min(others.watermark),
            },
            flow: others.flow.min(Flow::Bounded),
        })
    }

    fn of_unbounded(inputs: impl Iterator<Item = Self>) -> Self {
        let both = |a: Self, b: Self| match a.flow.cmp(&b.flow) {
            Ordering::Less => a,
            Ordering::Greater => b,
            Ordering::Equal if a.flow == Flow::Active => {
                cmp::min_by_key(a, b, |input| input.watermark)
            }
            Ordering::Equal => cmp::max_by_key(a, b, |input| input.watermark),
        };
        inputs.fold(Self::START.with(Flow::Ended), both)
    }

    pub(crate) fn with(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_takes_no_idle_input_along() {
        let at = |time, flow| Progress {
            watermark: Time(time),
            flow,
        };
        let with_file = |other| Progress::of_all([at(50, Flow::Bounded), other].into_iter());
        assert_eq!(with_file(at(7, Flow::Idle)), at(7, Flow::Bounded));
        assert_eq!(with_file(at(7, Flow::Ended)), at(50, Flow::Bounded));
        assert_eq!(with_file(at(90, Flow::Active)), at(50, Flow::Active));
    }
}
