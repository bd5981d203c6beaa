//! Faults under load, each with a rebalance and an upgrade in the midst of it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::bed::{Bed, Store};
use crate::faults::Fault;
use crate::setting;
use crate::subject::Subject;
use crate::wait::{PAST_A_SESSION, wait_until};

#[test]
#[ignore = "needs root, and starts servers"]
fn cluster_comes_through_each_fault() {
    run(Fault::ALL, Rng::with_seed(0));
}

#[test]
#[ignore = "takes about an hour: `cargo xtask chaos`"]
fn chaos_of_random_faults() {
    let mut rng = Rng::with_seed(setting("RAINBAND_SEED").unwrap_or(0));
    let count = setting("RAINBAND_FAULTS").unwrap_or(200);
    let faults = Vec::from_iter((0..count).map(|_| rng.choice(Fault::ALL).unwrap()));
    run(faults, rng);
}

fn run(faults: impl IntoIterator<Item = Fault>, rng: Rng) {
    let mut bed = Bed::start(Store::S3);
    let subjects = [
        Subject::exactly_once(&bed, "exact"),
        Subject::at_least_once(&bed, "least"),
        // A command starts all tasks anew, which could hide that a fault had left them stuck.
        Subject::exactly_once(&bed, "left-alone"),
    ];
    subjects.iter().for_each(Subject::catch_up);
    let mut trial = Trial {
        bed: &mut bed,
        subjects: &subjects,
        rng,
    };
    for (number, fault) in (1..).zip(faults) {
        trial.strike(number, fault);
    }
    subjects.iter().for_each(Subject::finish);
    let [exact, _, left_alone] = &subjects;
    exact.check_dead_letters(&bed.client(0));
    left_alone.check_dead_letters(&bed.client(1));
}

struct Trial<'a> {
    bed: &'a mut Bed,
    subjects: &'a [Subject; 3],
    rng: Rng,
}

impl Trial<'_> {
    /// `number` is also the edition that it upgrades to.
    fn strike(&mut self, number: u32, fault: Fault) {
        let Self { bed, subjects, rng } = self;
        let mut topologies = subjects.each_ref().map(|it| it.active(&bed.client(0)));
        rng.shuffle(&mut topologies);
        let target = fault.aim(bed, &topologies, rng);
        let commanded = &subjects[..1 + number as usize % 2];
        let mut commands = Vec::new();
        for subject in commanded {
            let mut lines = [rebalance(subject, rng), subject.upgrade(number)];
            rng.shuffle(&mut lines);
            commands.push((Duration::from_millis(rng.u64(..2000)), lines));
        }
        let onset = Duration::from_millis(rng.u64(..1000));
        eprintln!("Fault {number}: {fault:?} after {onset:?}, at {target:?}");

        let began = Instant::now();
        std::thread::scope(|scope| {
            for (delay, lines) in commands {
                let client = bed.client(target.bystander);
                scope.spawn(move || {
                    sleep(delay);
                    for line in lines {
                        client.insist(&line);
                        let head = line.split(" --with").next().unwrap();
                        eprintln!("  {:.1?}: {head}", began.elapsed());
                    }
                });
            }
            sleep(onset);
            fault.inject(bed, &target);
            if fault.lingers() {
                sleep(PAST_A_SESSION);
            }
            if fault.can_be_outlived() {
                subjects.iter().for_each(Subject::catch_up);
                eprintln!("  {:.1?}: work goes on in spite of it", began.elapsed());
            }
            fault.end(bed, &target);
            eprintln!("  {:.1?}: it has ended", began.elapsed());
        });

        bed.settle();
        subjects.iter().for_each(Subject::catch_up);
        for subject in commanded {
            wait_until("output of the new code", || {
                subject.ledger.book().edition == number
            });
        }
        eprintln!("  {:.1?}: all have caught up", began.elapsed());
    }
}

fn rebalance(subject: &Subject, rng: &mut Rng) -> String {
    let (name, workers) = (subject.name, rng.usize(2..=4));
    let (readers, keyed) = (rng.usize(1..=4), rng.usize(1..=5));
    let last = if name == "least" { "deliver" } else { "tally" };
    format!(
        "rebalance {name} --workers {workers} --parallelism events={readers} \
         --parallelism forward={readers} --parallelism {last}={keyed}"
    )
}
