import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/**
 * Usage: Broker FILE HOST PORT CONTROL_PORT. Kafka's server, with the clients that kafka.py needs in the same
 * JVM, since each JVM takes seconds to start. It answers each line of one connection with a line of numbers,
 * and ends with that connection.
 */
public final class Broker {
    private final String address;
    private final Admin admin;
    private final Producer<String, String> producer;

    private Broker(String address) {
        this.address = address;
        admin = Admin.create(Map.of("bootstrap.servers", address));
        // With one request at a time, a retry keeps the order without a producer id, which is slow to get.
        producer = new KafkaProducer<>(
                Map.of("bootstrap.servers", address, "batch.size", 1 << 17, "enable.idempotence", false,
                        "max.in.flight.requests.per.connection", 1),
                new StringSerializer(), new StringSerializer());
    }

    public static void main(String[] args) {
        try (ServerSocket control =
                        new ServerSocket(Integer.parseInt(args[3]), 1, InetAddress.getByName(args[1]))) {
            startServer(args[0]);
            Broker broker = new Broker(args[1] + ":" + args[2]);
            System.out.println("The broker is ready");
            broker.serve(control.accept());
        } catch (Throwable error) {
            error.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
        Runtime.getRuntime().halt(0);
    }

    private static void startServer(String file) throws IOException {
        String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "--config", file};
        if (StorageTool.execute(format, System.out) != 0) {
            throw new IOException("the broker's storage could not be formatted");
        }
        new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(file), false), Time.SYSTEM).startup();
    }

    private void serve(Socket socket) throws Exception {
        BufferedReader in =
                new BufferedReader(new InputStreamReader(socket.getInputStream(), StandardCharsets.UTF_8));
        PrintStream out = new PrintStream(socket.getOutputStream(), true, StandardCharsets.UTF_8);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.println(
                    answer(line.split(" ")).stream().map(String::valueOf).collect(Collectors.joining(" ")));
        }
    }

    /** The words are a verb, a topic, its number of partitions, and what else the verb needs. */
    private List<?> answer(String[] words) throws Exception {
        List<TopicPartition> partitions = IntStream.range(0, Integer.parseInt(words[2]))
                                                  .mapToObj(n -> new TopicPartition(words[1], n))
                                                  .toList();
        switch (words[0]) {
            case "create":
                admin.createTopics(List.of(new NewTopic(words[1], partitions.size(), (short) 1))).all().get();
                return awaitLeaders(partitions);
            case "append":
                append(partitions, Integer.parseInt(words[3]), Integer.parseInt(words[4]));
                return List.of();
            case "committed":
                return committed(partitions, words[3]);
            case "read":
                return read(partitions);
            default:
                throw new IllegalArgumentException("unknown verb " + words[0]);
        }
    }

    private List<Long> awaitLeaders(List<TopicPartition> partitions) throws InterruptedException {
        while (true) {
            try {
                return ends(partitions);
            } catch (ExecutionException notYet) {
                Thread.sleep(20);
            }
        }
    }

    private List<Long> ends(List<TopicPartition> partitions) throws InterruptedException, ExecutionException {
        var ends = admin.listOffsets(partitions.stream().collect(
                                             Collectors.toMap(p -> p, p -> OffsetSpec.latest())))
                           .all()
                           .get();
        return partitions.stream().map(partition -> ends.get(partition).offset()).toList();
    }

    private void append(List<TopicPartition> partitions, int start, int stop) throws Exception {
        AtomicReference<Exception> failure = new AtomicReference<>();
        for (int n = start; n < stop; n++) {
            TopicPartition target = partitions.get(n % partitions.size());
            String text = Integer.toString(n);
            producer.send(new ProducerRecord<>(target.topic(), target.partition(), text, text),
                    (metadata, error) -> failure.compareAndSet(null, error));
        }
        producer.flush();
        if (failure.get() != null) {
            throw failure.get();
        }
    }

    private List<Long> committed(List<TopicPartition> partitions, String group) throws Exception {
        Map<TopicPartition, OffsetAndMetadata> offsets =
                admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
        return partitions.stream()
                .map(offsets::get)
                .map(offset -> offset != null ? offset.offset() : 0)
                .toList();
    }

    private List<String> read(List<TopicPartition> partitions) throws Exception {
        long count = ends(partitions).stream().mapToLong(Long::longValue).sum();
        List<String> values = new ArrayList<>();
        try (Consumer<String, String> consumer =
                        new KafkaConsumer<>(Map.of("bootstrap.servers", address, "fetch.max.wait.ms", 10),
                                new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            while (values.size() < count) {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> values.add(record.value()));
            }
        }
        return values;
    }
}
