import org.apache.kafka.clients.admin.Admin;

/** Takes a broker's address, and the start of the topics' names. */
void main(String[] arguments) throws Exception {
    try (var admin = Admin.create(Map.of("bootstrap.servers", arguments[0]))) {
        var names = admin.listTopics().names().get().stream();
        admin.deleteTopics(names.filter(it -> it.startsWith(arguments[1])).toList()).all().get();
    }
}
