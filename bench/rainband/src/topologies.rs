//! W1, W2 and W3.

use rainband::{Bolt, Failure, Task, Text, Topology};
use rainband_bench::{Word, count_words};
use workloads::{Run, Sentences, Visits, payload};

use crate::ends::{Sink, spout};

pub fn word_count<S: Word>(t: &Topology, run: &Run) {
    let all = Sentences::<S>::new(run.options().keys());
    let sentences = spout(t, run, move |task| {
        let mut sentences = all.for_task(task);
        move || sentences.next_sentence()
    });
    count_words(sentences)
        .parallelism(run.options().tasks)
        .then("sink", Sink::new(run, |&(_, count)| count));
}

pub fn page_visits(t: &Topology, run: &Run) {
    let (keys, tasks) = (run.options().keys(), run.options().tasks);
    let visits = spout(t, run, move |task| {
        let mut visits = Visits::<Text>::new(keys, task);
        move || visits.next_visit()
    });
    visits
        .key_by(|visit| &visit.user)
        .count("users")
        .parallelism(tasks)
        .then("user-sink", Sink::new(run, |&(_, count)| count));
    visits
        .key_by(|visit| &visit.url)
        .count("urls")
        .parallelism(tasks)
        .then("url-sink", Sink::new(run, |&(_, count)| count));
}

pub fn pass_through(t: &Topology, run: &Run) {
    let tasks = run.options().tasks;
    let texts = spout(t, run, |_| {
        let text: Text = payload();
        move || text.clone()
    });
    let same = t
        .bolt("identity", Identity)
        .parallelism(tasks)
        .input(texts.shuffle());
    t.bolt("sink", Sink::new(run, |text: &Text| text.len() as u64))
        .parallelism(tasks)
        .input(same.shuffle());
}

struct Identity;

impl Bolt for Identity {
    type In = Text;
    type Out = Text;
    type State = ();

    fn execute(&self, text: &Text, task: &mut Task<Self>) -> Result<(), Failure> {
        task.emit(text.clone());
        Ok(())
    }
}
