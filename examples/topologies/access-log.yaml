# Counts an Apache or nginx log by hour and status, into SQLite.
#
#   LOG='/var/log/nginx/access.log*' rainband run access-log.yaml
#
# A later run reads only what has been added, and brings the hours up to date.
# To keep running, through rotations, write `follow:` for `files:`.

sources:
  log:
    files: ${LOG:-access.log}
    parse: access_log
    # A request is logged when it ends, with the time at which it began.
    event_time: {field: time, lag: 10m}

steps:
  pages:
    filter: path != null && !path.matches('[.](css|gif|ico|jpe?g|js|png|svg|woff2?)$')
  hourly:
    aggregate:
      by: status
      window: {tumbling: 1h}
      fields:
        requests: count
        clients: count_distinct(client)
        bytes: sum(bytes)

sinks:
  store:
    sqlite:
      path: ${DATABASE:-traffic.db}
      set_up: |
        CREATE TABLE IF NOT EXISTS hourly (
          start TEXT, status INTEGER, requests INTEGER, clients INTEGER, bytes INTEGER,
          PRIMARY KEY (start, status)
        )
      table: hourly
      key: [start, status]
      columns: [requests, clients, bytes]
