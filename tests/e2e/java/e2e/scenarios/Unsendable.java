package e2e.scenarios;

import e2e.kit.Cargo;
import e2e.kit.Graph;
import e2e.kit.Scenario;
import e2e.kit.Source;
import e2e.kit.Step;
import e2e.kit.Streams;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import org.apache.storm.tuple.Values;

/** For two workers, with Java's serialization as the fall-back. Each flag has its tuples sent once. */
public final class Unsendable implements Scenario {
    @Override
    public void build(Graph graph) {
        graph.setSpout("ship",
                new Source(Streams.of("name", "value").andDirect("abroad", "name", "value"),
                        Integer.MAX_VALUE, (source, n) -> obey(source)));
        graph.setBolt("dock", new Step(Streams.none(), Cargo::unload), 2)
                .allGrouping("ship")
                .directGrouping("ship", "abroad");
    }

    private static void obey(Source source) {
        if (source.journal.lower("fall-back")) {
            Cargo.attempt(source, "stranger",
                    () -> Cargo.sendAbroad(source, "stranger", List.of(new Cargo.Stranger()), null));
            Cargo.sendAbroad(source, "date", LocalDate.of(2020, 2, 29), "date");
        } else if (source.journal.lower("unwritable")) {
            List<Object> loop = new ArrayList<>();
            loop.add(loop);
            Cargo.attempt(source, "loop", () -> source.collector.emit(new Values("loop", loop), "loop"));
            Cargo.attempt(source, "blank",
                    () -> source.collector.emit(new Values("blank", new Cargo.Letter("")), "blank"));
            source.collector.emit(new Values("sound", new Cargo.Letter("hello")), "sound");
        } else if (source.journal.lower("unreadable")) {
            for (int n = 0; n < 100; n++) {
                Cargo.sendAbroad(source, "mixed", n % 2 == 0 ? n : new Cargo.Unreadable(n), n);
            }
        } else if (source.journal.lower("uncaught")) {
            Cargo.sendAbroad(source, "stranger", new Cargo.Stranger(), null);
        }
    }
}
