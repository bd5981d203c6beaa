package rainband.bench.drpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.apache.storm.ILocalDRPC;
import org.apache.storm.thrift.TException;

/**
 * Serves {@code POST /drpc/FUNCTION}, one call at a time. It stands in for Storm's Jetty and Jersey
 * front, because Maven cannot get {@code storm-webapp}.
 */
final class HttpFront {
  private HttpFront() {}

  /** Returns the port. */
  static int start(ILocalDRPC server, String function) throws IOException {
    // Head and body are two writes, and the second would wait for a delayed ACK.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    HttpServer http = HttpServer.create(new InetSocketAddress(Loopback.HOST, 0), 0);
    // Without an executor, the thread that reads a call also makes it, which saves a hand-over.
    http.createContext("/drpc/" + function, exchange -> call(server, function, exchange));
    http.start();
    return http.getAddress().getPort();
  }

  private static void call(ILocalDRPC server, String function, HttpExchange exchange)
      throws IOException {
    String argument = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
    try {
      respond(exchange, 200, server.execute(function, argument));
    } catch (TException failure) {
      respond(exchange, 500, failure.toString());
    }
  }

  private static void respond(HttpExchange exchange, int status, String text) throws IOException {
    byte[] body = text.getBytes(UTF_8);
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }
}
