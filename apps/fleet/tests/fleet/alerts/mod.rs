//! Webhooks and mail, from a device's request to a receiver on this machine.

mod mail;
pub mod receivers;
mod webhooks;

use fleet::time::now;

use crate::client::Client;
use crate::rig::*;

/// The phone `phone` is in the vehicle `v`. Returns the company's admin too.
fn start(options: &str) -> (Rig, Server, Client) {
    let rig = Rig::new();
    rig.run("device set osmand phone --company c --vehicle v");
    let server = rig.serve_web(options);
    let admin = rig.log_in(&server, "c", "admin");
    (rig, server, admin)
}

/// A whole second, with room for later fixes.
fn an_hour_ago() -> Millis {
    (now() - HOUR) / SECOND * SECOND
}

/// `none` ends an alarm.
fn report_alarm(server: &Server, time: Millis, alarm: &str) {
    server.report(
        "phone",
        time,
        &format!("lat=1&lon=10&speed=0&alarm={alarm}"),
    );
}

/// Alarms that last a second, one every two.
fn alarms(start: Millis, count: i64, alarm: fleet_protocols::Alarm) -> Vec<Fix> {
    let mut drive = Drive::from(start, SECOND);
    for _ in 0..count {
        drive.with(SECOND, 0.0, |fix| fix.alarms.insert(alarm));
        drive.park(SECOND);
    }
    drive.take()
}

/// Stands in for the passing of time.
fn run_sql(rig: &Rig, part: &str, statement: &str) {
    rig.database(part).batch(statement).unwrap();
}
