//! The chain and the word count on timely dataflow. It prints a report like Meter.java's, and judges nothing.
//!
//! Usage: timely-peer WORKERS WARMUP_MILLIS WINDOW_MILLIS [SENTENCES]

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Operator, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};
use timely::worker::Worker;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const NUMBERS_PER_EPOCH: u64 = 16_384;

#[derive(Clone, Copy)]
struct Plan {
    warmup: Duration,
    window: Duration,
}

/// One worker's share of the report.
#[derive(Default)]
struct Tally {
    emitted: u64,
    received: u64,
    out_of_sequence: u64,
    window_received: u64,
    counts: FxHashMap<String, u64>,
}

/// A sink has an output only so that it can be probed.
type Nothing = CapacityContainerBuilder<Vec<()>>;
type Shared = Rc<RefCell<Tally>>;

/// Calls `feed` with one epoch after another, until the window is over. It returns how much it has sent.
/// Timely has no flow control, so a worker stays within `epochs_ahead` of the slowest.
fn drive(
    worker: &mut Worker,
    plan: Plan,
    probe: &ProbeHandle<u64>,
    tally: &Shared,
    epochs_ahead: u64,
    mut feed: impl FnMut(u64) -> u64,
) {
    let mut epoch = 0;
    let mut run_for = |length: Duration| {
        let (start, before) = (Instant::now(), tally.borrow().received);
        while start.elapsed() < length {
            tally.borrow_mut().emitted += feed(epoch);
            epoch += 1;
            worker.step();
            worker.step_while(|| probe.less_than(&epoch.saturating_sub(epochs_ahead)));
        }
        let received = tally.borrow().received - before;
        (received as f64 * length.div_duration_f64(start.elapsed())) as u64
    };
    run_for(plan.warmup);
    let window_received = run_for(plan.window);
    tally.borrow_mut().window_received = window_received;
}

fn chain(worker: &mut Worker, plan: Plan, tally: &Shared) {
    let (mut input, probe, sink) = (InputHandle::new(), ProbeHandle::new(), Rc::clone(tally));
    worker.dataflow::<u64, _, _>(|scope| {
        input
            .to_stream(scope)
            .map(|number: u64| number)
            .unary::<Nothing, _, _, _>(Pipeline, "sink", |_, _| {
                move |input, _output| {
                    let sink = &mut *sink.borrow_mut();
                    input.for_each(|_, numbers| {
                        for number in numbers.drain(..) {
                            sink.out_of_sequence += u64::from(number != sink.received);
                            sink.received += 1;
                        }
                    });
                }
            })
            .probe_with(&probe);
    });
    drive(worker, plan, &probe, tally, 4, move |epoch| {
        (epoch * NUMBERS_PER_EPOCH..(epoch + 1) * NUMBERS_PER_EPOCH).for_each(|number| input.send(number));
        input.advance_to(epoch + 1);
        NUMBERS_PER_EPOCH
    });
}

/// An epoch is all the sentences once.
fn words(worker: &mut Worker, plan: Plan, tally: &Shared, text: &str) {
    let (mut input, probe, sink) = (InputHandle::new(), ProbeHandle::new(), Rc::clone(tally));
    // The tables go by the hash's lowest and highest bits, so the exchange takes others.
    let by_word = Exchange::new(|word: &String| FxBuildHasher.hash_one(word) >> 32);
    worker.dataflow::<u64, _, _>(|scope| {
        input
            .to_stream(scope)
            .container::<Vec<String>>()
            .unary(Pipeline, "split", |_, _| {
                |input, output| {
                    input.for_each(|time, sentences| {
                        let mut session = output.session(&time);
                        for sentence in sentences.drain(..) {
                            session.give_iterator(sentence.split(' ').map(str::to_owned));
                        }
                    });
                }
            })
            .container::<Vec<String>>()
            .unary::<Nothing, _, _, _>(by_word, "count", |_, _| {
                move |input, _output| {
                    let sink = &mut *sink.borrow_mut();
                    input.for_each(|_, words| {
                        sink.received += words.len() as u64;
                        for word in words.drain(..) {
                            *sink.counts.entry(word).or_default() += 1;
                        }
                    });
                }
            })
            .probe_with(&probe);
    });
    let sentences: Vec<String> = text.lines().map(str::to_owned).collect();
    // Here any running ahead measures slower.
    drive(worker, plan, &probe, tally, 0, move |epoch| {
        sentences.iter().for_each(|sentence| input.send(sentence.clone()));
        input.advance_to(epoch + 1);
        sentences.len() as u64
    });
}

fn print_report(plan: Plan, tallies: &[Tally]) {
    let total = |part: fn(&Tally) -> u64| tallies.iter().map(part).sum::<u64>();
    print!("{{");
    for (index, tally) in tallies.iter().enumerate() {
        print!("\"counts_{index}\": {:?}, ", tally.counts); // plain words print as JSON
    }
    println!(
        "\"emitted\": {}, \"received\": {}, \"out_of_sequence\": {}, \"window_received\": {}, \"window_nanos\": {}}}",
        total(|tally| tally.emitted),
        total(|tally| tally.received),
        total(|tally| tally.out_of_sequence),
        total(|tally| tally.window_received),
        plan.window.as_nanos()
    );
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, workers, warmup, window, file @ ..] = &arguments[..] else {
        return Err("usage: timely-peer WORKERS WARMUP_MILLIS WINDOW_MILLIS [SENTENCES]".into());
    };
    let plan = Plan {
        warmup: Duration::from_millis(warmup.parse()?),
        window: Duration::from_millis(window.parse()?),
    };
    let text = file.first().map(std::fs::read_to_string).transpose()?;
    let guards = timely::execute(timely::Config::process(workers.parse()?), move |worker| {
        let tally = Shared::default();
        match &text {
            Some(text) => words(worker, plan, &tally, text),
            None => chain(worker, plan, &tally),
        }
        while worker.step() {} // the input is closed, so this drains the dataflow
        tally.take()
    })?;
    print_report(plan, &guards.join().into_iter().collect::<Result<Vec<_>, _>>()?);
    Ok(())
}
