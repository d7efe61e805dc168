//! The loops of bench/rounds_in_time.c on timely dataflow. It prints a report, and judges nothing.
//!
//! Usage: timely-rounds WORKERS barrier ROUNDS | exchange ROUNDS NUMBERS | components NODES EDGES

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Instant;

use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::{Capability, ConnectLoop, Feedback, Operator};
use timely::worker::Worker;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Sum = Rc<Cell<u64>>;
type Of<T> = CapacityContainerBuilder<Vec<T>>;

/// The capability of the next round, if there is one.
fn next_round(mut round: Capability<u64>, rounds: u64) -> Option<Capability<u64>> {
    round.downgrade(&(round.time() + 1));
    (*round.time() < rounds).then_some(round)
}

fn barrier(worker: &mut Worker, rounds: u64, sum: Sum) {
    worker.dataflow::<u64, _, _>(|scope| {
        let (handle, stream) = scope.feedback::<Vec<u64>>(1);
        stream
            .unary_frontier::<Of<u64>, _, _, _>(Pipeline, "barrier", |first, _| {
                let mut held = Some(first);
                move |(_, frontier), _| {
                    if let Some(round) = held.take_if(|round| !frontier.less_equal(round.time())) {
                        sum.set(sum.get() + 1);
                        held = next_round(round, rounds);
                    }
                }
            })
            .connect_loop(handle);
    });
}

fn exchange(worker: &mut Worker, rounds: u64, numbers: u64, sum: Sum) {
    worker.dataflow::<u64, _, _>(|scope| {
        let (handle, stream) = scope.feedback::<Vec<u64>>(1);
        let by_value = Exchange::new(|number: &u64| *number);
        stream
            .unary_frontier::<Of<u64>, _, _, _>(by_value, "exchange", |first, _| {
                let mut held = Some(first);
                move |(input, frontier), output| {
                    input.for_each(|_, data| sum.set(sum.get() + data.drain(..).sum::<u64>()));
                    if let Some(round) = held.take_if(|round| !frontier.less_equal(round.time())) {
                        output.session(&round).give_iterator(0..numbers);
                        held = next_round(round, rounds);
                    }
                }
            })
            .connect_loop(handle);
    });
}

fn edge_at(index: u64, nodes: u64) -> (u32, u32) {
    let mut bits = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (
        (((bits >> 32) * nodes) >> 32) as u32,
        (((bits & 0xffff_ffff) * nodes) >> 32) as u32,
    )
}

/// One worker's nodes. A node's place is its number over that of the workers.
struct Graph {
    peers: u32,
    labels: Vec<u32>,
    fallen: Vec<bool>,
    pairs: Vec<(u32, u32)>,
    starts: Vec<u32>,
    targets: Vec<u32>,
}

impl Graph {
    fn lower(&mut self, node: u32, label: u32) {
        let place = (node / self.peers) as usize;
        if label < self.labels[place] {
            (self.labels[place], self.fallen[place]) = (label, true);
        }
    }

    fn index_edges(&mut self) {
        for (node, _) in &self.pairs {
            self.starts[(node / self.peers) as usize] += 1;
        }
        for place in 1..self.starts.len() {
            self.starts[place] += self.starts[place - 1];
        }
        self.targets = vec![0; self.pairs.len()];
        for (node, other) in std::mem::take(&mut self.pairs) {
            let start = &mut self.starts[(node / self.peers) as usize];
            *start -= 1;
            self.targets[*start as usize] = other;
        }
    }

    /// Returns the sum of the labels.
    fn spread(&mut self, mut send: impl FnMut((u32, u32))) -> u64 {
        let mut sum = 0;
        for (place, &label) in self.labels.iter().enumerate() {
            sum += u64::from(label);
            if std::mem::take(&mut self.fallen[place]) {
                let others = &self.targets[self.starts[place] as usize..self.starts[place + 1] as usize];
                others
                    .iter()
                    .filter(|&&other| label < other)
                    .for_each(|&other| send((other, label)));
            }
        }
        sum
    }
}

/// Round 0 sends the edges to their nodes' workers, and each later one the labels that have fallen.
fn components(worker: &mut Worker, nodes: u64, edges: u64, sum: Sum) {
    let (own, peers) = (worker.index() as u32, worker.peers() as u32);
    let labels: Vec<u32> = (own..nodes as u32).step_by(peers as usize).collect();
    let (fallen, starts) = (vec![true; labels.len()], vec![0; labels.len() + 1]);
    let pairs = Vec::with_capacity(2 * edges as usize);
    let mut graph = Graph {
        peers,
        labels,
        fallen,
        pairs,
        starts,
        targets: Vec::new(),
    };
    worker.dataflow::<u64, _, _>(|scope| {
        let (handle, stream) = scope.feedback::<Vec<(u32, u32)>>(1);
        let by_node = Exchange::new(|pair: &(u32, u32)| u64::from(pair.0));
        stream
            .unary_frontier::<Of<(u32, u32)>, _, _, _>(by_node, "spread", |first, _| {
                let mut held = BTreeMap::from([(0, first)]);
                move |(input, frontier), output| {
                    input.for_each(|time, data| {
                        let round = *time.least().expect("each pair has a time");
                        if round == 1 {
                            graph.pairs.append(data);
                        }
                        data.drain(..).for_each(|(node, label)| graph.lower(node, label));
                        held.entry(round)
                            .or_insert_with(|| time.delayed(&round, output.output_index()));
                    });
                    while let Some(first) = held
                        .first_entry()
                        .filter(|first| !frontier.less_equal(first.key()))
                    {
                        let (round, capability) = first.remove_entry();
                        let mut session = output.session(&capability);
                        if round == 0 {
                            for index in (u64::from(own)..edges).step_by(peers as usize) {
                                let (one, other) = edge_at(index, nodes);
                                session.give((one, other));
                                session.give((other, one));
                            }
                            continue;
                        }
                        if round == 1 {
                            graph.index_edges();
                        }
                        sum.set(graph.spread(|pair| session.give(pair)));
                    }
                }
            })
            .connect_loop(handle);
    });
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, workers, job, sizes @ ..] = &arguments[..] else {
        return Err("usage: timely-rounds WORKERS JOB SIZE...".into());
    };
    let job = job.clone();
    let sizes = sizes
        .iter()
        .map(|size| size.parse())
        .collect::<Result<Vec<u64>, _>>()?;
    let guards = timely::execute(timely::Config::process(workers.parse()?), move |worker| {
        let sum = Sum::default();
        match job.as_str() {
            "barrier" => barrier(worker, sizes[0], Rc::clone(&sum)),
            "exchange" => exchange(worker, sizes[0], sizes[1], Rc::clone(&sum)),
            _ => components(worker, sizes[0], sizes[1], Rc::clone(&sum)),
        }
        let start = Instant::now();
        while worker.step() {}
        (start.elapsed().as_nanos(), sum.get())
    })?;
    for result in guards.join() {
        let (nanos, sum) = result?;
        println!("{{\"nanos\": {nanos}, \"sum\": {sum}}}");
    }
    Ok(())
}
