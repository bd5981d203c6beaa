//! Who is driving.

use fleet_protocols::{Badge, Fix};
use serde::{Deserialize, Serialize};

use crate::master::{Id, NOBODY, Profile};
use crate::time::{HOUR, Millis};

/// Most keys are only touched to a reader, so nothing says when their driver has gone.
const SIGNED_IN_FOR: Millis = 8 * HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Seat(Option<SignIn>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct SignIn {
    /// `None` if the badge is nobody's.
    driver: Option<Id>,
    time: Millis,
    /// When the vehicle last worked since then.
    active: Millis,
}

impl Seat {
    /// Of a sign-in and a shift, the later counts.
    pub(super) fn driver_at(&mut self, fix: &Fix, has_worked: bool, profile: &Profile) -> Id {
        let time = fix.time;
        self.0
            .take_if(|sign_in| time - sign_in.active > SIGNED_IN_FOR);
        match (fix.badge, &mut self.0) {
            (Some(Badge::SIGNED_OUT), _) => self.0 = None,
            (Some(badge), _) => {
                let driver = profile.driver_with(badge, time);
                self.0 = Some(SignIn {
                    driver,
                    time,
                    active: time,
                });
            }
            (None, Some(sign_in)) if has_worked => sign_in.active = time,
            (None, _) => {}
        }
        let shift = profile.shift(time);
        self.0
            .take_if(|sign_in| shift.is_some_and(|shift| shift.start_time > sign_in.time));
        let signed_in = self.0.and_then(|sign_in| sign_in.driver);
        signed_in
            .or(shift.map(|shift| shift.driver))
            .unwrap_or(NOBODY)
    }
}
