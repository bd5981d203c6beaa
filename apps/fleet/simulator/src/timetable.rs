//! When a device takes its fixes and uploads them, in the run's time.

use fastrand::Rng;
use fleet_protocols::{Millis, Protocol};

use crate::options::{Options, millis};

/// Uploads are scheduled on multiples of this, so that one wake-up serves many.
const TICK: Millis = 5;

#[derive(Clone, Copy)]
pub struct Timetable {
    /// Within the first period. Each upload's newest fix bears the upload's time.
    pub first_upload: Millis,
    upload_every: Millis,
    fix_every: Millis,
    backlog_fixes: i64,
    history_every: Millis,
    history_fixes: i64,
}

impl Timetable {
    pub fn new(options: &Options, protocol: Protocol, random: &mut Rng) -> Self {
        let (upload_every, fix_every) = (options.upload_period(), millis(options.fix_every));
        let grain = if protocol == Protocol::Jt808 {
            1000
        } else {
            TICK
        };
        let spread = random.i64(0..upload_every) / grain * grain;
        Self {
            first_upload: if options.together { 0 } else { spread },
            upload_every,
            fix_every,
            backlog_fixes: millis(options.backlog) / fix_every,
            history_every: millis(options.history_every),
            history_fixes: millis(options.history) / millis(options.history_every),
        }
    }

    /// Where history ends and the backlog begins.
    fn backlog_start(&self) -> Millis {
        self.backlog_end() - self.backlog_fixes * self.fix_every
    }

    /// The first fix comes after this.
    pub fn start(&self) -> Millis {
        self.backlog_start() - self.history_fixes * self.history_every
    }

    /// The first upload's own fixes come after this.
    pub fn backlog_end(&self) -> Millis {
        self.first_upload - self.upload_every
    }

    pub fn step_after(&self, time: Millis) -> Millis {
        if time < self.backlog_start() {
            self.history_every
        } else {
            self.fix_every
        }
    }

    pub fn fixes_in_a_period(&self) -> u64 {
        (self.upload_every / self.fix_every) as u64
    }

    /// How many fixes fall due with the upload at this time.
    pub fn fixes_due_at(&self, upload: Millis) -> u64 {
        let past = (self.backlog_fixes + self.history_fixes) as u64;
        self.fixes_in_a_period() + if upload == self.first_upload { past } else { 0 }
    }

    /// The time of the upload with which the fix of this time falls due.
    pub fn upload_of(&self, fix: Millis) -> Millis {
        let since_first = (fix - self.first_upload).max(0) as u64;
        self.first_upload + since_first.next_multiple_of(self.upload_every as u64) as Millis
    }
}
