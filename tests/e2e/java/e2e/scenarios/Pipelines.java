package e2e.scenarios;

import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.util.ArrayList;
import java.util.List;
import org.apache.storm.streams.Pair;
import org.apache.storm.streams.PairStream;
import org.apache.storm.streams.Stream;
import org.apache.storm.streams.StreamBuilder;
import org.apache.storm.streams.StreamState;
import org.apache.storm.streams.operations.Predicate;
import org.apache.storm.streams.operations.mappers.ValueMapper;
import org.apache.storm.streams.windowing.SlidingWindows;
import org.apache.storm.streams.windowing.TumblingWindows;
import org.apache.storm.topology.base.BaseWindowedBolt.Count;
import org.apache.storm.tuple.Values;

/** The Streams API. It names the components itself, so results and message ids carry their case's name. */
public final class Pipelines implements Scenario {
    private final StreamBuilder builder = new StreamBuilder();

    @Override
    public void build(Graph graph) {
        addBranches();
        addWindows();
        addJoins();
        addState();
        graph.use(builder.build());
    }

    private Stream<Integer> numbers(String name, int count) {
        Source source = new Source(Streams.of("n"), count, (spout, n) -> {
            if (name.equals("query")) {
                spout.journal.await("query");
            }
            spout.collector.emit(new Values(n), name + "-" + n);
        });
        return builder.newStream(source, new ValueMapper<Integer>(0));
    }

    private static void collect(String name, Stream<?> stream) {
        stream.to(new Step(Streams.none(), (step, input) -> {
            step.journal.write(name, "values", plain(input.getValues()));
            step.ack(input);
        }));
    }

    /** With lists for pairs and iterables. */
    private static Object plain(Object value) {
        List<Object> list = new ArrayList<>();
        if (value instanceof Pair<?, ?> pair) {
            list.add(plain(pair.getFirst()));
            list.add(plain(pair.getSecond()));
        } else if (value instanceof Iterable<?> items) {
            items.forEach(item -> list.add(plain(item)));
        } else {
            return value;
        }
        return list;
    }

    @SuppressWarnings("unchecked")
    private void addBranches() {
        Predicate<Integer> isSmall = n -> n < 20;
        Stream<Integer>[] branches = numbers("branch", 10)
                                             .filter(n -> n % 2 == 0)
                                             .map(n -> n * n)
                                             .branch(isSmall, n -> !isSmall.test(n));
        collect("small", branches[0]);
        collect("large", branches[1].flatMap(n -> List.of(n, -n)));
    }

    private void addWindows() {
        collect("sliding",
                numbers("sliding", 8)
                        .window(SlidingWindows.of(Count.of(4), Count.of(2)))
                        .reduce(Integer::sum));
        collect("by-key",
                numbers("by-key", 18)
                        .window(TumblingWindows.of(Count.of(6)))
                        .mapToPair(n -> Pair.of(n % 3, n))
                        .repartition(2)
                        .aggregateByKey(0, Integer::sum, Integer::sum));
    }

    /** Four tuples, which with the three of {@link #right} fill its window. */
    private PairStream<Integer, Integer> left() {
        return numbers("left", 4).mapToPair(n -> Pair.of(n, -n)).window(TumblingWindows.of(Count.of(7)));
    }

    private PairStream<Integer, String> right() {
        return numbers("right", 3).mapToPair(n -> Pair.of(2 * n, "r" + n));
    }

    private void addJoins() {
        collect("join", left().join(right()));
        collect("outer-join", left().fullOuterJoin(right()));
        collect("co-group", left().coGroupByKey(right()).mapValues(Pipelines::plain));
    }

    private void addState() {
        StreamState<Integer, Integer> sums = numbers("state", 9)
                                                     .mapToPair(n -> Pair.of(n % 3, n))
                                                     .repartition(2)
                                                     .updateStateByKey(0, Integer::sum);
        collect("update", sums.toPairStream());
        collect("query", numbers("query", 3).stateQuery(sums));
    }
}
