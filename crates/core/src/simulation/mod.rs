//! Runs the real tasks, protocol and store on one thread, through faults that a seed chooses.
//!
//! Processes are killed at any step, lose what they had not synced, or linger beside their
//! successor. Events come late and twice, replays differ, and each process has its own parallelism.
//! What reaches the database must be what the plain model gives. `cargo xtask simulate` runs more.

mod components;
mod disk;
mod model;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Arc;

use world::{Life, World, chance};

use crate::clock::{Clock, MILLISECOND, NEVER, Nanos};
use crate::txn::Event;
use crate::{Collected, Running, Summary};

const SEEDS: Range<u64> = 0..400;
/// Far more turns than any run needs.
const MOST_TURNS: usize = 200_000;
/// Later than every timer.
const END_OF_TIME: Nanos = 3_600_000 * MILLISECOND;

struct Process {
    life: Arc<Life>,
    running: Running,
    totals: Collected<usize>,
    /// On their way to the coordinator.
    delayed: Vec<Event>,
}

impl Process {
    /// `None` if a fault has kept it from starting.
    fn start(world: &Arc<World>, time: Nanos) -> Option<Self> {
        let (life, clock) = (Life::new(world), Clock::simulated());
        clock.advance_to(time);
        let (topology, totals) = components::topology(&life);
        let faults = world.faults_left();
        match topology.launch(clock, Some(life.clone()), false) {
            Ok(running) => Some(Self {
                life,
                running,
                totals,
                delayed: Vec::new(),
            }),
            Err(_) if world.faults_left() < faults => None,
            Err(error) => panic!("{error}"),
        }
    }

    /// Does one thing, and returns whether there was any to do.
    fn turn(&mut self) -> bool {
        let run = &self.running.0;
        if chance(8) {
            for event in run.mailbox.take() {
                self.delayed.extend(chance(4).then(|| event.clone()));
                self.delayed.push(event);
            }
        }
        if chance(20) {
            run.clock
                .advance_to(run.clock.now() + fastrand::u64(..10 * MILLISECOND));
            run.ring_alarms();
        }
        let mut choices = [0, 1, 1, 1, 2];
        fastrand::shuffle(&mut choices);
        let worked = choices.into_iter().any(|choice| match choice {
            0 => run.services.run_any(),
            1 => run
                .generation()
                .is_some_and(|tasks| tasks.scheduler.run_any()),
            _ if self.delayed.is_empty() => false,
            _ => {
                run.mailbox.post(
                    self.delayed
                        .swap_remove(fastrand::usize(..self.delayed.len())),
                );
                true
            }
        });
        worked
            || match run.ring_alarms() {
                (false, NEVER) => false,
                (false, alarm) => {
                    run.clock.advance_to(alarm);
                    true
                }
                (true, _) => true,
            }
    }

    fn abandon(self) {
        let run = &self.running.0;
        run.generation().inspect(|tasks| tasks.scheduler.close());
        run.services.close();
    }
}

/// Runs processes until one has read all of the input. Returns its summary and its total.
fn run_to_end(world: &Arc<World>, time: Nanos) -> (Summary, usize) {
    let (mut current, mut stale) = (None::<Process>, Vec::<Process>::new());
    for _ in 0..MOST_TURNS {
        if let Some(process) = fastrand::choice(&mut stale).filter(|_| chance(3)) {
            process.turn();
        }
        let Some(process) = &mut current else {
            current = Process::start(world, time);
            continue;
        };
        let (worked, was_stopped) = (process.turn(), process.running.was_stopped());
        if !process.life.is_alive() {
            current.take().into_iter().for_each(Process::abandon);
            if chance(2) {
                stale.drain(..).for_each(Process::abandon);
                world.files.lock().lose_power();
            }
        } else if process.running.is_finished() {
            let Process {
                running,
                totals,
                life,
                ..
            } = current.take().expect("it ran");
            match running.wait() {
                Ok(summary) if !was_stopped => {
                    stale.into_iter().for_each(Process::abandon);
                    return (summary, totals.take().iter().sum());
                }
                Ok(_) | Err(crate::Error::Uncommitted { .. }) => assert!(life.was_told_to_stop()),
                Err(error) => panic!("{error}"),
            }
        } else if world.fault(150) {
            match fastrand::u8(..4) {
                0 => process.life.stop(&process.running),
                1 | 2 if world.has_stale_processes => stale.extend(current.take()),
                _ => process.life.kill(),
            }
        } else {
            assert!(worked, "it is stuck\n{}", process.running.summary());
        }
    }
    panic!("it does not end");
}

fn simulate(seed: u64) {
    fastrand::seed(seed);
    let world = World::new();
    run_to_end(&world, 0);
    // A finished job is run again, for the timers that are left. It must add nothing else.
    world.files.lock().lose_power();
    let (summary, total) = run_to_end(&world, END_OF_TIME);
    let rejected = summary
        .transactions
        .expect("it has transactions")
        .rejected_in_all_runs;
    model::check(&world.input, &world.database.lock().rows, total, rejected);
}

/// `RAINBAND_SEEDS=FIRST..END` chooses others.
#[test]
fn results_are_those_of_a_run_without_faults() {
    let seeds = std::env::var("RAINBAND_SEEDS").map_or(SEEDS, |range| {
        let (first, end) = range.split_once("..").expect("FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let share = seeds.clone().skip(thread).step_by(threads);
            scope.spawn(|| {
                share.for_each(|seed| {
                    assert!(catch_unwind(|| simulate(seed)).is_ok(), "seed {seed} fails")
                })
            });
        }
    });
}
