package e2e.kit;

import org.apache.storm.tuple.Tuple;

/** Records each tuple, then acks it: once a spout has its ack, the record is there to read. */
public class Sink extends Step {
    private static final long serialVersionUID = 1L;

    public Sink() {
        super(Streams.none(), Sink::receive);
    }

    private static void receive(Step step, Tuple input) {
        step.journal.write("received", "index", step.context.getThisTaskIndex(), "source",
                input.getSourceComponent(), "source_task", input.getSourceTask(), "stream",
                input.getSourceStreamId(), "fields", input.getFields().toList(), "values", input.getValues());
        step.ack(input);
    }
}
