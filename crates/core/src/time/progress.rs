use super::Time;

/// How far a partition, a task or a stream has got. It travels in order with the tuples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Progress {
    /// No tuple before this is expected.
    pub watermark: Time,
    pub flow: Flow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Flow {
    Active,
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

    /// Of several inputs together: the slowest that is active, or if none is, the furthest.
    pub(crate) fn of_all(inputs: impl Iterator<Item = Self>) -> Self {
        let both = |a: Self, b: Self| Self {
            watermark: match (a.flow, b.flow) {
                (Flow::Active, Flow::Active) => a.watermark.min(b.watermark),
                (Flow::Active, _) => a.watermark,
                (_, Flow::Active) => b.watermark,
                _ => a.watermark.max(b.watermark),
            },
            flow: a.flow.min(b.flow),
        };
        inputs.fold(Self::START.with(Flow::Ended), both)
    }

    pub(crate) fn with(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }
}
