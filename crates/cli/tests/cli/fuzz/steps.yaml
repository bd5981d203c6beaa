name: steps
timeout: 30s
reject_limit: 0.5
sources:
  rows:
    spool: {directory: in, quiet_for: 2s}
    parallelism: 2
    parse: {format: csv, delimiter: ";", skip_lines: 1, types: {id: int, price: float}}
    event_time: {field: at, format: "%d.%m.%Y", zone: Europe/Berlin, lag: 1m, idle_after: 10s}
  lines:
    files: [a.log, "b/**/*.log"]
    parse: {format: regex, pattern: '(?<id>\d{1,9}) (?<at>\S+) (?<words>.*)', types: {id: int}}
    event_time: {field: at, format: unix_ms}
steps:
  words: {from: lines, split: words}
  kinds: {route: {long: words.size() > 10, short: &short words.size() < 3}}
  counted:
    from: [kinds.long, kinds.short]
    aggregate: {by: words, window: {records: 10, every: 2}, fields: {n: count}}
  slid:
    from: rows
    aggregate: {by: id, window: {sliding: 1h, every: 5m, offset: 1m}, fields: {m: mean(price)}}
  visits:
    from: rows
    aggregate: {window: {session: 30m}, fields: {all: collect(id), top: max(price)}}
  met:
    from: rows
    join: {with: lines, on: id, table: as_of, delete_when: *short}
  named:
    look_up:
      by: id
      sqlite: {path: shop.db, table: names, key: id, columns: [name]}
      expire_after: 5m
      cached_keys: 1000
sinks:
  out:
    files: {directory: out, format: json, gzip: true, roll_after: 1m}
  hook:
    from: [counted, slid, visits]
    http: {url: "http://localhost:1/a?b", batch: 10, concurrency: 2, timeout: 5s}
