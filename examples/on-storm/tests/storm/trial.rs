//! Notes, in the file that it is given, all that does not depend on timing.

use std::io::Write;
use std::marker::PhantomData;

use rainband::aggregate::count;
use rainband::{Bolt, Failure, Next, Spout, SpoutOutput, StreamId, Task, Token, Transient, Tuple};

const COUNT: u64 = 100;
const CHOSEN: StreamId<Number> = StreamId::new("chosen");

/// With the number of its try, and a float that Java would round.
type Number = (u64, u32, f64);

fn note(line: String) {
    let file = std::fs::File::options()
        .append(true)
        .create(true)
        .open(&rainband::args()[0]);
    file.unwrap()
        .write_all(format!("{line}\n").as_bytes())
        .unwrap();
}

/// Each task has its share of the numbers.
#[derive(Default)]
struct Numbers {
    left: Vec<u64>,
    pending: usize,
}

impl Spout for Numbers {
    type Out = Number;
    type Id = Number;

    fn open(&mut self, out: &mut SpoutOutput<Number, Number>) -> Result<(), Failure> {
        self.left = (0..COUNT)
            .skip(out.task_id().index())
            .step_by(out.parallelism())
            .collect();
        self.pending = self.left.len();
        Ok(())
    }

    fn next(&mut self, out: &mut SpoutOutput<Number, Number>) -> Result<Next, Failure> {
        let Some(n) = self.left.pop() else {
            return Ok(Next::Done);
        };
        let number = (n, 0, n as f64 / 7e7);
        out.emit_with_id(number, number);
        Ok(Next::More)
    }

    fn ack(&mut self, number: Number, _: &mut SpoutOutput<Number, Number>) {
        note(format!("ack {number:?}"));
        self.pending -= 1;
        if self.pending == 0 {
            note("done".into());
        }
    }

    fn fail(&mut self, number: Number, out: &mut SpoutOutput<Number, Number>) {
        note(format!("fail {number:?}"));
        let again = (number.0, number.1 + 1, number.2);
        out.emit_with_id(again, again);
    }
}

struct Route;

impl Bolt for Route {
    type In = Number;
    type Out = Number;
    type State = ();

    fn execute(&self, &number: &Number, task: &mut Task<Self>) -> Result<(), Failure> {
        println!("This must not reach Storm as a message.");
        let readers = task.tasks_of("direct");
        task.emit_to(
            CHOSEN.direct(readers[number.0 as usize % readers.len()]),
            number,
        );
        task.emit(number);
        Ok(())
    }
}

/// Emits the two numbers of a pair as one tuple, which is in both of their trees.
struct Pair;

impl Bolt for Pair {
    type In = Number;
    type Out = (u64, u32);
    type State = Transient<std::collections::HashMap<(u64, u32), Token>>;

    fn execute(&self, &(n, attempt, _): &Number, task: &mut Task<Self>) -> Result<(), Failure> {
        let (pair, token) = ((n / 2, attempt), task.hold());
        match task.state.remove(&pair) {
            None => drop(task.state.insert(pair, token)),
            Some(other) => {
                let mut tokens = [token, other];
                task.emit_anchored(&mut tokens, pair);
                tokens.into_iter().for_each(Token::ack);
            }
        }
        Ok(())
    }
}

struct Sign<T>(PhantomData<fn(T)>);

impl<T: Tuple + std::fmt::Debug> Bolt for Sign<T> {
    type In = T;
    type Out = ();
    type State = ();

    fn execute(&self, input: &T, task: &mut Task<Self>) -> Result<(), Failure> {
        let origin = task.origin().unwrap();
        note(format!(
            "{} {} {} {} {input:?}",
            task.name(),
            task.task_id().index(),
            origin.component,
            origin.stream
        ));
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    rainband::main(|t| {
        t.timeout(std::time::Duration::from_secs(120));
        let numbers = t.spout("numbers", Numbers::default).parallelism(2);
        let routed = t
            .bolt("route", Route)
            .parallelism(2)
            .input(numbers.shuffle());
        let sign = |name| t.bolt(name, Sign(PhantomData)).parallelism(2);
        sign("direct").input(routed.stream(CHOSEN).direct());
        sign("custom")
            .input(routed.custom(|number, _, tasks| tasks.extend(0..number.0 as usize % 3)));
        sign("all").input(routed.all()).input(numbers.all());
        let counts = routed
            .fields_with(|number| number.0 % 5)
            .count("count")
            .parallelism(2);
        t.bolt("global", Sign(PhantomData))
            .parallelism(2)
            .input(counts.global());

        let pairs = t
            .bolt("pair", Pair)
            .parallelism(2)
            .input(routed.fields_with(|number| number.0 / 2));
        pairs.process(
            "judge",
            |&(pair, attempt), _: &mut rainband::Output<()>| match (pair % 10, attempt) {
                (0, 0) => Err(Failure::retry("not yet")),
                (7, _) => Err(Failure::reject("never")),
                _ => Ok(()),
            },
        );
        let totals = numbers
            .fields_with(|_| ())
            .persistent_aggregate("total", count());
        totals.parallelism(1).map("last", |&((), total)| {
            if total == COUNT + 10 {
                note(format!("total {total}"));
            }
        });
    })
}
