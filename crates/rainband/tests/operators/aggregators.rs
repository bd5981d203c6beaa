//! The edges of the aggregators. The properties of batches and windows cover their usual results.

use rainband::aggregate::*;

use crate::kit::*;
use crate::rig::*;
use crate::support::*;

/// The result of adding one by one, and then those of merging at each place.
fn results<T, A: Aggregator<T>>(aggregator: &A, tuples: &[T]) -> Vec<A::Out> {
    let partial = |tuples: &[T]| {
        let mut partial = aggregator.start(&tuples[0]);
        tuples[1..]
            .iter()
            .for_each(|tuple| aggregator.add(&mut partial, tuple));
        partial
    };
    let merged = (1..tuples.len()).map(|place| {
        let mut earlier = partial(&tuples[..place]);
        aggregator.merge(&mut earlier, &partial(&tuples[place..]));
        earlier
    });
    [partial(tuples)]
        .into_iter()
        .chain(merged)
        .map(|all| aggregator.finish(all))
        .collect()
}

#[test]
fn nan_loses_to_any_number_wherever_it_is() {
    let own = f64::clone;
    let extremes = (min(own), max(own), min_by(own), max_by(own), top(2, own));
    for place in 0..=3 {
        let mut numbers = vec![2.0, f64::NEG_INFINITY, 3.0];
        numbers.insert(place, f64::NAN);
        let expected = (
            f64::NEG_INFINITY,
            3.0,
            f64::NEG_INFINITY,
            3.0,
            vec![3.0, 2.0],
        );
        assert_eq!(results(&extremes, &numbers), vec![expected; 4]);
    }
}

#[test]
fn top_gives_as_many_as_there_are_and_the_first_among_equals() {
    let (tuples, rank) = ([(1, 'a'), (2, 'b'), (1, 'c')], |tuple: &(u8, char)| tuple.0);
    for n in 0..5 {
        let best = &[(2, 'b'), (1, 'a'), (1, 'c')][..n.min(3)];
        assert_eq!(results(&top(n, rank), &tuples), [best; 3]);
    }
}

#[test]
fn a_sum_is_wider_than_its_numbers() {
    assert_eq!(results(&sum(u8::clone), &[255, 255]), [510; 2]);
    assert_eq!(
        results(&sum(i32::clone), &[i32::MIN, -1]),
        [-2_147_483_649; 2]
    );
    assert_eq!(
        results(&mean(u64::clone), &[u64::MAX; 2]),
        [u64::MAX as f64; 2]
    );
}

#[test]
fn a_tuple_that_overflows_a_sum_is_a_dead_letter_and_counts_nowhere() {
    let t = topology();
    let size = |n: &u32| if *n == 2 { u64::MAX } else { 1 };
    let sums = timed(&t, numbers(0..5), lag(0)).aggregate("sums", (count(), sum(size)));
    let (sums, mut run) = (sums.collect("out"), start(t));
    run.finish().unwrap();
    assert_eq!(
        (sums.take(), rejected(&run)),
        (vec![(4, 4)], vec![2.into()])
    );
    assert_says(&causes(&run)[0], &["64 bits"]);
}
