use std::ops::Deref;
use std::time::{Duration, Instant};

use crate::clock::{Clock, NEVER, Nanos, after};
use crate::topology::StatePlace;
use crate::{Control, DeadLetter, Error, Running, Summary, Topology};

/// The real time after which a topology that is still at work is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(60);
/// The fake time that `finish` allows.
const LONGEST_FINISH: Duration = Duration::from_secs(3600);

/// A topology that runs on a fake clock. It keeps its dead letters in memory, and its state too
/// unless it names a directory.
///
/// The clock starts at the Unix epoch, and governs ticks, timeouts, back-off and `Context::now`.
/// It dereferences to the run's [`Control`].
pub struct TestRun {
    running: Option<Running>,
    control: Control,
}

impl TestRun {
    /// Starts the topology, and lets it settle.
    pub fn start(topology: Topology) -> Result<Self, Error> {
        let mut settings = topology.threads(1).settings.borrow_mut();
        settings.dead_letters = None;
        if settings.state == StatePlace::Unset {
            settings.state = StatePlace::Memory;
        }
        drop(settings);
        let running = topology.launch(Clock::fake(), None, false)?;
        let run = Self {
            control: running.control(),
            running: Some(running),
        };
        run.settle();
        Ok(run)
    }

    /// Waits until all that can happen without the clock moving has happened.
    ///
    /// # Panics
    ///
    /// If that takes a minute, as it does with a spout that always has more.
    pub fn settle(&self) {
        self.settle_for_alarm();
    }

    /// Moves the clock forward, stopping to settle at each tick, timeout and retry on the way.
    pub fn advance(&self, time: Duration) {
        let clock = &self.control.0.clock;
        let until = after(clock.now(), time);
        self.run_until(until);
        clock.advance_to(until);
        self.settle();
    }

    /// Moves the clock on until the topology has ended, and returns its result.
    ///
    /// # Panics
    ///
    /// If it has not ended in an hour of fake time, or on a second call.
    #[track_caller]
    pub fn finish(&mut self) -> Result<Summary, Error> {
        self.run_until(after(self.control.0.clock.now(), LONGEST_FINISH));
        assert!(
            self.control.0.has_ended(),
            "the topology does not end; has its input?\n{}",
            self.summary()
        );
        // Its functions would go on answering.
        self.stop();
        self.running.take().expect("`finish` is called once").wait()
    }

    /// The records that have been rejected.
    pub fn dead_letters(&self) -> Vec<DeadLetter> {
        self.control.0.dead_letters.in_memory()
    }

    fn run_until(&self, until: Nanos) {
        loop {
            match self.settle_for_alarm() {
                alarm if alarm <= until && alarm != NEVER => self.control.0.clock.advance_to(alarm),
                _ => return,
            }
        }
    }

    /// Settles, and returns the time of the next alarm.
    fn settle_for_alarm(&self) -> Nanos {
        let (run, started) = (&self.control.0, Instant::now());
        while !run.has_ended() {
            let was_settled = run.clock.is_settled();
            let (rang, alarm) = run.ring_alarms();
            if was_settled && !rang {
                return alarm;
            }
            assert!(
                started.elapsed() < PATIENCE,
                "the topology does not settle\n{}",
                self.summary()
            );
            std::thread::sleep(Duration::from_micros(20));
        }
        NEVER
    }
}

impl Deref for TestRun {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}
