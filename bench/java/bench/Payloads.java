package bench;

import java.nio.charset.StandardCharsets;
import java.util.stream.IntStream;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** The chain, with 1 KB of text beside each number. The sink compares every byte. */
final class Payloads {
    private static final int BYTES = 1024;
    private static final int KINDS = 16;
    private static final String[] TEXTS =
            IntStream.range(0, KINDS).mapToObj(Payloads::text).toArray(String[] ::new);

    private Payloads() {}

    static TopologyBuilder of() {
        return Chain.of(new Source(), new Relay(), new Sink());
    }

    private static String text(int kind) {
        StringBuilder text = new StringBuilder();
        IntStream.range(kind, kind + BYTES).forEach(place -> text.append((char) ('a' + place % 26)));
        return text.toString();
    }

    private static final class Source extends MeteredSpout {
        private static final long serialVersionUID = 1L;

        private final byte[][] records = new byte[KINDS][];

        Source() {
            super(true);
            for (int kind = 0; kind < KINDS; kind++) {
                records[kind] = TEXTS[kind].getBytes(StandardCharsets.UTF_8);
            }
        }

        /** Each is decoded anew, as from a broker, so that no runtime passes one object again and again. */
        @Override
        Values valuesOf(Long sequence) {
            return new Values(
                    sequence, new String(records[(int) (sequence % KINDS)], StandardCharsets.UTF_8));
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("number", "payload"));
        }
    }

    private static final class Relay extends Chain.Relay {
        private static final long serialVersionUID = 1L;

        Relay() {
            super("number", "payload");
        }

        @Override
        Values copy(Tuple input) {
            return new Values(input.getValue(0), input.getValue(1));
        }
    }

    private static final class Sink extends Chain.Sink {
        private static final long serialVersionUID = 1L;

        @Override
        boolean isExpected(Tuple input, long sequence) {
            return super.isExpected(input, sequence)
                    && input.getString(1).equals(TEXTS[(int) (sequence % KINDS)]);
        }
    }
}
