//! What happens to a company, stage by stage: its devices' drives, and changes to its master data.

use std::net::SocketAddr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use fleet::master::{Company, NOBODY, Store, Vehicle};
use fleet::service::Backfill;
use rainband_rig::wait_until;

use super::devices::{Device, PACKETS_IN_A_STAGE};
use super::site::Site;
use crate::rig::*;

pub const VEHICLES: usize = 12;
/// The last vehicle is registered in this stage, and its device sends as soon as it is admitted.
pub const NEWCOMER_FROM: usize = 1;
/// In this stage the past changes, for all vehicles.
const REVISED_IN: usize = 2;

pub struct Input(Vec<Device>);

impl Input {
    pub fn new(stages: usize) -> Self {
        Self(Vec::from_iter(
            (0..VEHICLES).map(|it| Device::new(it, stages)),
        ))
    }

    pub fn set_up(&self, site: &Site) {
        site.run("company set c --speed-limit 90 --driving-rules japan");
        for (zone, km, options) in [("pit", 100.0, " --danger"), ("yard", 250.0, "")] {
            let place = format!("--circle 0,{} --radius 5000{options}", Drive::lon(km));
            site.run(&format!(
                "zone set {zone} --company c --from always {place}"
            ));
        }
        (0..VEHICLES - 1).for_each(|number| self.register(number, site));
        site.run("driver set A --company c --from always");
        site.run("shift set --company c --vehicle v0 --driver A --start 2024-03-04");
    }

    fn register(&self, number: usize, site: &Site) {
        let (vehicle, imei) = (format!("v{number} --company c"), &self.0[number].imei);
        site.run(&format!("vehicle set {vehicle}"));
        site.run(&format!("device set teltonika {imei} --vehicle {vehicle}"));
    }

    fn devices_in(&self, stage: usize) -> &[Device] {
        &self.0[..VEHICLES - usize::from(stage < NEWCOMER_FROM)]
    }

    pub fn change_master_data(&self, stage: usize, site: &Site) {
        match stage {
            NEWCOMER_FROM => self.register(VEHICLES - 1, site),
            REVISED_IN => _ = site.run("company set c --speed-limit 80 --from 2024-03-04T21:00"),
            _ => {}
        }
    }

    /// Does `midway` when a third is answered, and returns when all is.
    pub fn send(&self, stage: usize, to: SocketAddr, midway: impl FnOnce()) {
        let answered = &AtomicUsize::new(0);
        thread::scope(|scope| {
            for device in self.devices_in(stage) {
                scope.spawn(move || device.send(stage, to, answered));
            }
            wait_until(|| answered.load(Relaxed) > VEHICLES * PACKETS_IN_A_STAGE / 3);
            midway();
        });
    }

    pub fn wait_until_live(&self, stage: usize, site: &Site) {
        let all = json!(vec![
            [text(Device::end_of(stage))];
            self.devices_in(stage).len()
        ]);
        wait_until(|| pick(&site.json("status --company c"), "time") == all);
    }

    pub fn undisturbed(&self, stages: usize) -> Site {
        let site = Site::embedded();
        self.set_up(&site);
        let server = site.serve();
        for stage in 0..stages {
            let to = server.address("teltonika");
            self.send(stage, to, || self.change_master_data(stage, &site));
        }
        self.wait_until_live(stages - 1, &site);
        let store = Store::open(&site.home).unwrap();
        let company = store.view().require::<Company>(NOBODY, "c").unwrap();
        for number in 0..VEHICLES {
            let vehicle = store
                .view()
                .require::<Vehicle>(company, &format!("v{number}"));
            let nothing = Backfill::new([]).unwrap();
            nothing.send(&site.home, vehicle.unwrap()).unwrap();
        }
        server.stop();
        site
    }
}
