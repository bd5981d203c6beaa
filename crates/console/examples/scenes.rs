//! Topologies in good and bad health, for the tests of the console's pages.

use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use rainband::aggregate::sum;
use rainband::{
    Commit, Failure, Head, Lag, Next, Records, Sink, Source, Stream, Text, Topology, Transaction,
    Tuple,
};

const MARKUP: &str = r#"<img src=x onerror="window.hacked=1">"#;
const SENTENCES: [&str; 7] = [
    "the rain falls on the hills and the plain",
    "the storm moves on to the coast",
    "a band of rain follows the front",
    "the wind turns to the north at night",
    "clouds gather over the harbour",
    "the river rises after the storm",
    MARKUP,
];

#[derive(Args)]
struct Choice {
    scene: Scene,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scene {
    Healthy,
    BackPressured,
    Failing,
    Large,
    /// Healthy, with markup in a name and in the log.
    MarkedUp,
    /// It is valid, and cannot start.
    Unable,
}

fn main() -> std::process::ExitCode {
    rainband::main_with(|t, choice: &Choice| {
        t.name("weather-words").state_in_memory().threads(2);
        let sentences = Sentences {
            since: Instant::now(),
            can_start: !matches!(choice.scene, Scene::Unable),
        };
        let sentences = *t.source("sentences", sentences);
        match choice.scene {
            Scene::Healthy => healthy(t, sentences),
            Scene::BackPressured => {
                let enriched = split(sentences).map("enrich", |word| {
                    std::thread::sleep(Duration::from_millis(1));
                    word.clone()
                });
                store(enriched, "store", Duration::MAX);
            }
            Scene::Failing => failing(t, sentences),
            Scene::Large => large(t, sentences),
            Scene::MarkedUp | Scene::Unable => {
                log::info!("{MARKUP}");
                healthy(t, sentences.map("<b>split</b>", Text::clone));
            }
        }
    })
}

fn split(sentences: Stream<'_, Text>) -> Stream<'_, Text> {
    sentences.flat_map("split", |sentence, out| match sentence.starts_with('<') {
        true => out.emit(sentence.clone()),
        false => sentence
            .split(' ')
            .for_each(|word| out.emit(Text::from(word))),
    })
}

fn healthy(t: &Topology, sentences: Stream<'_, Text>) {
    let counts = split(sentences).key_by(|word| word).count("counts");
    store(counts, "store", Duration::MAX);
    t.function("words")
        .flat_map("words.split", |text, out| {
            text.split(' ').for_each(|word| out.emit(Text::from(word)))
        })
        .query("words.look-up", &counts.queryable::<Text, u64>(), |word| {
            word
        })
        .aggregate(
            "words.sum",
            sum(|found: &(Text, Option<u64>)| found.1.unwrap_or(0)),
        )
        .reply();
}

fn failing(t: &Topology, sentences: Stream<'_, Text>) {
    // A stop cannot commit, and should not take long to find that out.
    t.timeout(Duration::from_secs(3));
    let parsed = sentences.process("parse", |sentence, out| {
        assert!(fastrand::u32(..200) > 0, "the parser has lost its place");
        if sentence.starts_with('<') {
            return Err(Failure::reject(format_args!("{sentence} is no sentence")));
        }
        out.emit(sentence.clone());
        Ok(())
    });
    store(parsed, "store", Duration::from_secs(1));
}

fn large(t: &Topology, sentences: Stream<'_, Text>) {
    let words = split(sentences.filter("thin", |_| fastrand::u8(..10) == 0));
    let step = |from, name: &str| Stream::map(from, name, Text::clone);
    let ends = Vec::from_iter((1..=8).map(|branch| {
        let steps = (1..=2 + branch % 4).map(|number| format!("branch-{branch}.step-{number}"));
        steps.fold(words, |from, name| step(from, &name))
    }));
    for (number, pair) in (1..).zip(ends.chunks(2)) {
        let merged = pair[0].merge(&format!("merge-{number}"), [pair[1]]);
        let counts = merged
            .key_by(|word| word)
            .count(&format!("counts-{number}"));
        store(counts, &format!("store-{number}"), Duration::MAX);
    }
    let odd = step(
        step(words, "雨雲の帯を数える、とても長い名前の処理段階"),
        r#"<b>a/b</b> "c""#,
    );
    let late = odd.merge("rejoin", [ends[0], words]);
    let archived = ["compress", "sign", "index"].into_iter().fold(late, step);
    store(archived, "archive", Duration::MAX);
    assert_eq!(t.outline().map(|outline| outline.components.len()), Ok(50));
}

/// About a thousand a second in each partition, a little more or less as time goes by.
struct Sentences {
    since: Instant,
    can_start: bool,
}

impl Sentences {
    fn written(&self) -> u64 {
        let time = self.since.elapsed().as_secs_f64();
        (1000.0 * (time + 1.5 * (time / 9.0).sin() + 0.15 * (time / 1.7).sin())) as u64
    }
}

impl Source for Sentences {
    type Out = Text;
    type Partition = u8;
    type Position = u64;
    type Reader = u64;

    fn partitions(&self) -> Result<Vec<u8>, Failure> {
        match self.can_start {
            true => Ok(vec![0, 1]),
            false => Err(Failure::stop(MARKUP)),
        }
    }

    fn open(&self, _: &u8, from: Option<u64>) -> Result<u64, Failure> {
        Ok(from.unwrap_or(0))
    }

    fn read(&self, next: &mut u64, records: &mut Records<Text>) -> Result<Next, Failure> {
        while *next < self.written() && !records.is_full() {
            records.push(SENTENCES[*next as usize % SENTENCES.len()].into());
            *next += 1;
        }
        Ok(if records.is_full() {
            Next::More
        } else {
            Next::After(Duration::from_millis(50))
        })
    }

    fn position(&self, next: &u64) -> u64 {
        *next
    }

    fn lag(&self, next: &u64) -> Option<Lag> {
        Some(Lag::Records(self.written().saturating_sub(*next)))
    }
}

fn store<T: Tuple>(stream: Stream<'_, T>, name: &str, works_for: Duration) {
    stream.sink(
        name,
        Store(Instant::now(), works_for, std::marker::PhantomData),
    );
}

/// Keeps nothing, and after a while refuses even that.
struct Store<T>(Instant, Duration, std::marker::PhantomData<fn(T)>);

impl<T: Tuple> Sink for Store<T> {
    type In = T;
    type Batch = ();
    type Prepared = ();

    fn begin(&self, _: Transaction, _: usize) -> Result<(), Failure> {
        Ok(())
    }

    fn update(&self, (): &mut (), _: &[T]) -> Result<(), Failure> {
        Ok(())
    }

    fn prepare(&self, (): ()) -> Result<(), Failure> {
        Ok(())
    }

    fn commit(&self, (): (), _: &Commit<'_>) -> Result<(), Failure> {
        match self.0.elapsed() < self.1 {
            true => Ok(()),
            false => Err(Failure::retry("connection refused")),
        }
    }

    fn heads(&self) -> Result<Vec<Head>, Failure> {
        Ok(Vec::new())
    }

    fn is_durable(&self) -> bool {
        false
    }
}
