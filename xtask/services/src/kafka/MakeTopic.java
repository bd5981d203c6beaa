import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;

/** Takes a broker's address, the topic's name, and its number of partitions. */
void main(String[] arguments) throws Exception {
    try (var admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
        var topic = new NewTopic(arguments[1], Integer.parseInt(arguments[2]), (short) 1);
        admin.createTopics(List.of(topic)).all().get();
    }
}
