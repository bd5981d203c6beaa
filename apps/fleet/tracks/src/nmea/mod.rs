//! Logs of NMEA 0183: the sentences of one time make one fix.

mod sentence;

use std::io::BufRead;

use fleet_protocols::{Fix, Millis};
use jiff::civil::{Date, date};

use crate::outcome::Skipped;
use crate::source::Source;
use crate::{Error, Options};
use sentence::{Fault, Kind, Parser, Sentence};

const DAY: Millis = 86_400_000;

/// Returns the notes.
pub fn read(
    source: &Source,
    options: &Options,
    each: &mut dyn FnMut(Fix),
) -> Result<Vec<String>, Error> {
    let (mut text, mut chunk, mut offset) = (source.open()?, Vec::new(), 0);
    let mut parser = Parser::default();
    let mut skipped = Fault::ALL.map(|_| Skipped::default());
    let mut calendar = Calendar {
        last: None,
        waiting: Vec::new(),
        fixes: 0,
        each,
    };
    let mut moment = None::<Moment>;
    // Cutting at `$` and not at line ends passes over whatever a logger writes around sentences.
    while text
        .read_until(b'$', &mut chunk)
        .map_err(|error| source.error(error))?
        > 0
    {
        match parser.parse(&chunk) {
            Some(Ok(sentence)) => {
                if let Some(over) = moment.take_if(|moment| !moment.includes(&sentence)) {
                    calendar.add(over);
                }
                moment.get_or_insert_default().add(sentence);
            }
            Some(Err(fault)) => skipped[fault as usize].add(offset),
            None => {}
        }
        offset += chunk.len() as u64;
        chunk.clear();
    }
    if let Some(last) = moment {
        calendar.add(last);
    }
    if let Some(first) = calendar.waiting.first() {
        let cause = "no RMC or ZDA sentence gives the date; give it with --start-date YYYY-MM-DD";
        let start = options.start_date.ok_or_else(|| source.error(cause))?;
        calendar.release(midnight(start) + first.time);
    }
    let faults = skipped.iter().zip(Fault::ALL);
    let notes =
        faults.filter_map(|(skipped, fault)| source.note(skipped, "sentence", fault.reason()));
    let notes = Vec::from_iter(notes);
    match calendar.fixes {
        0 if notes.is_empty() => Err(source.unrecognised("the file has no RMC or GGA sentence")),
        0 => Err(source.error(format_args!(
            "no sentence gives a fix: {}",
            notes.join("; ")
        ))),
        _ => Ok(notes),
    }
}

/// The sentences of one time.
#[derive(Default)]
struct Moment {
    time_of_day: Millis,
    date: Option<Date>,
    rmc: Option<Fix>,
    gga: Option<Fix>,
}

impl Moment {
    fn includes(&self, sentence: &Sentence) -> bool {
        self.time_of_day == sentence.time_of_day
            && self
                .date
                .zip(sentence.date)
                .is_none_or(|(one, other)| one == other)
    }

    fn add(&mut self, sentence: Sentence) {
        self.time_of_day = sentence.time_of_day;
        self.date = self.date.or(sentence.date);
        let slot = match sentence.kind {
            Kind::Rmc => &mut self.rmc,
            Kind::Gga => &mut self.gga,
            Kind::Zda => return,
        };
        // Of several talkers, the first with a position counts.
        if slot.is_none_or(|fix| fix.position.is_none()) {
            *slot = Some(sentence.fix);
        }
    }

    /// RMC has the last word on whether it is void.
    fn fix(&self) -> Option<Fix> {
        let mut fix = self.rmc.or(self.gga)?;
        fix.altitude_m = fix.position.and(self.gga).and_then(|gga| gga.altitude_m);
        Some(fix)
    }
}

/// Gives moments with no date that of their neighbours.
struct Calendar<'a> {
    /// The time of the last moment, once a date is known.
    last: Option<Millis>,
    /// Those before the first date, with only their time of day.
    waiting: Vec<Fix>,
    fixes: u64,
    each: &'a mut dyn FnMut(Fix),
}

impl Calendar<'_> {
    fn add(&mut self, moment: Moment) {
        let time = match (moment.date, self.last) {
            (Some(date), _) => midnight(date) + moment.time_of_day,
            (None, Some(last)) => nearest(last, moment.time_of_day),
            (None, None) => {
                // With neither a date nor a position, the receiver's clock may not be set.
                let fix = moment.fix().filter(|fix| fix.position.is_some());
                self.waiting.extend(fix.map(|fix| Fix {
                    time: moment.time_of_day,
                    ..fix
                }));
                return;
            }
        };
        if !self.waiting.is_empty() {
            let back = self.waiting.iter().rev();
            self.release(back.fold(time, |later, fix| nearest(later, fix.time)));
        }
        self.last = Some(time);
        if let Some(fix) = moment.fix() {
            self.give(Fix { time, ..fix });
        }
    }

    /// Gives out those that wait, of which the first is at `time`.
    fn release(&mut self, mut time: Millis) {
        for fix in std::mem::take(&mut self.waiting) {
            time = nearest(time, fix.time);
            self.give(Fix { time, ..fix });
        }
    }

    fn give(&mut self, fix: Fix) {
        self.fixes += 1;
        (self.each)(fix);
    }
}

fn midnight(day: Date) -> Millis {
    day.duration_since(date(1970, 1, 1)).as_secs() * 1000
}

/// The time with this time of day that is nearest to `known`, also across midnight.
fn nearest(known: Millis, time_of_day: Millis) -> Millis {
    known + (time_of_day - known + DAY / 2).rem_euclid(DAY) - DAY / 2
}
