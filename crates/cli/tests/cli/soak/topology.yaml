sources:
  log:
    follow: events.log
    parse: json
    event_time: {field: time, lag: 2s}
  posts:
    http: ${LISTEN}
    event_time: {field: time, lag: 2s}

steps:
  events:
    from: [log, posts]
    select: [id, key, amount]
  anchored:
    shell:
      command: [python3, bolt.py, anchored]
      fields: [id, key, amount]
      stateless: true
      timeout: 8s
  # As its emits have no anchors, the death of this process rolls a transaction back.
  unanchored:
    shell:
      command: [python3, bolt.py, unanchored]
      fields: [id, key, amount]
      stateless: true
  fresh:
    distinct: {by: id, expire_after: 30s}
  totals:
    aggregate:
      by: key
      fields: {amount: sum(amount)}
  windows:
    from: log
    aggregate:
      by: key
      window: {tumbling: 5s}
      fields: {amount: sum(amount)}
  pairs:
    from: log
    join: {with: posts, on: id, within: 10s, keep: both}

sinks:
  store:
    from: totals
    sqlite:
      path: totals.db
      set_up: CREATE TABLE IF NOT EXISTS totals (key INTEGER PRIMARY KEY, amount INTEGER)
      table: totals
      key: key
      columns: amount
  archive:
    from: unanchored
    files: {directory: archive, format: json, roll_after: 20s}
  notify:
    from: windows
    http: {url: "http://${RECEIVER}", batch: 50}
  joined:
    from: [pairs, pairs.late]
    discard:
