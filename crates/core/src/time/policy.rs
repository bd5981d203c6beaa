use std::time::Duration;

/// How a source's watermark follows its tuples' times. A `Duration` converts to it, as the `lag`.
///
/// The watermark says that no earlier tuple is expected. It is the least, over the partitions that
/// are not idle, of the latest time seen in each, less the lag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WatermarkPolicy {
    pub(super) lag: Duration,
    pub(super) idle_after: Duration,
    pub(super) largest_jump: Duration,
    pub(super) follows_clock: bool,
}

impl WatermarkPolicy {
    /// For tuples that are out of order by at most this much, within their partition.
    pub fn lag(lag: Duration) -> Self {
        Self {
            lag,
            idle_after: Duration::from_secs(10),
            largest_jump: Duration::from_secs(60),
            follows_clock: false,
        }
    }

    /// Sets how long a partition may have nothing before it stops holding the others back. The
    /// default is 10 s.
    #[must_use]
    pub fn idle_after(mut self, quiet: Duration) -> Self {
        self.idle_after = quiet;
        self
    }

    /// Sets how far one tuple may move the time ahead. The default is a minute, plus the time for
    /// which the partition was quiet. A larger jump counts only when more tuples bear it out.
    #[must_use]
    pub fn largest_jump(mut self, jump: Duration) -> Self {
        self.largest_jump = jump;
        self
    }

    /// Lets an idle partition's time go on with the clock, so that windows close when all input is
    /// quiet. Tuples that were only held up on their way are then late.
    #[must_use]
    pub fn follow_clock_when_idle(mut self) -> Self {
        self.follows_clock = true;
        self
    }
}

impl From<Duration> for WatermarkPolicy {
    fn from(lag: Duration) -> Self {
        Self::lag(lag)
    }
}
