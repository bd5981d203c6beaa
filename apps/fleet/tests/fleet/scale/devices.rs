//! Teltonika devices with fixed drives, which send each packet until it is answered.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use crate::rig::*;

const STEP: Millis = 10 * SECOND;
const FIXES_IN_A_PACKET: usize = 6;
/// Of a minute each.
pub const PACKETS_IN_A_STAGE: usize = 60;
/// So a stage lasts long enough for a fault to fall into it.
const PACE: Duration = Duration::from_millis(25);
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Device {
    pub imei: String,
    /// For each stage, in the order in which they are sent.
    packets: Vec<Vec<Vec<Fix>>>,
}

impl Device {
    /// Each stage is an hour, from Monday evening on, that begins and ends at 110 km/h.
    pub fn new(number: usize, stages: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let mut drive = Drive::from(monday("20:30"), STEP);
        let mut stage = |_| {
            drive.go(5 * MINUTE, 110.0);
            for _ in 0..5 {
                match random.u8(..8) {
                    // Those that never rest break the rules on driving time.
                    0 if number % 2 == 1 => drive.park(10 * MINUTE),
                    1 if number % 2 == 1 => drive.go(10 * MINUTE, 0.0),
                    _ => drive.go(10 * MINUTE, random.u8(30..120).into()),
                };
            }
            let fixes = drive.go(5 * MINUTE, 110.0).take();
            Vec::from_iter(fixes.chunks(FIXES_IN_A_PACKET).map(<[Fix]>::to_vec))
        };
        let mut packets = Vec::from_iter((0..stages).map(&mut stage));
        if number.is_multiple_of(3) {
            // One of each stage's packets comes in the next, and has the past folded again.
            for stage in (1..stages).rev() {
                let late = packets[stage - 1].remove(random.usize(10..50));
                packets[stage].insert(random.usize(10..50), late);
            }
        }
        let imei = format!("3500000000000{number:02}");
        Self { imei, packets }
    }

    /// When the newest fix of each device is, after this stage.
    pub fn end_of(stage: usize) -> Millis {
        monday("20:30") + (stage as Millis + 1) * HOUR - STEP
    }

    /// Returns when all of a stage is answered.
    pub fn send(&self, stage: usize, to: SocketAddr, answered: &AtomicUsize) {
        let mut link = None;
        for fixes in &self.packets[stage] {
            let began = Instant::now();
            while let Err(error) = self.deliver(fixes, to, &mut link) {
                assert!(began.elapsed() < PATIENCE, "{}: {error}", self.imei);
                thread::sleep(PACE);
            }
            answered.fetch_add(1, Relaxed);
            thread::sleep(PACE.saturating_sub(began.elapsed()));
        }
    }

    fn deliver(
        &self,
        fixes: &[Fix],
        to: SocketAddr,
        link: &mut Option<TcpStream>,
    ) -> io::Result<()> {
        let stream = link.take().map_or_else(|| self.log_in(to), Ok)?;
        let count = (fixes.len() as u32).to_be_bytes();
        ask(&stream, &packet(fixes), &count).map(|()| *link = Some(stream))
    }

    fn log_in(&self, to: SocketAddr) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(to)?;
        stream.set_read_timeout(Some(Duration::from_secs(20)))?;
        ask(&stream, &[&[0, 15], self.imei.as_bytes()].concat(), &[1]).map(|()| stream)
    }
}

fn ask(mut stream: &TcpStream, question: &[u8], expected: &[u8]) -> io::Result<()> {
    let mut answer = vec![0; expected.len()];
    stream.write_all(question)?;
    stream.read_exact(&mut answer)?;
    let refusal = || io::Error::other(format!("the answer is {answer:?}"));
    (answer == expected).then_some(()).ok_or_else(refusal)
}

/// Codec 8, with the ignition as the only element.
fn packet(fixes: &[Fix]) -> Vec<u8> {
    let mut data = vec![8, fixes.len() as u8];
    for fix in fixes {
        let lon = (fix.position.unwrap().lon_degrees() * 1e7).round() as i32;
        let (kmh, ignition) = (fix.speed.unwrap().kmh() as u8, fix.ignition.unwrap());
        data.extend(fix.time.to_be_bytes().into_iter().chain([0]));
        data.extend(lon.to_be_bytes().into_iter().chain([0; 4]));
        data.extend([0, 0, 0, 90, 9, 0, kmh]);
        data.extend([0, 1, 1, 239, ignition.into(), 0, 0, 0]);
    }
    data.push(fixes.len() as u8);
    teltonika_frame(&data)
}
