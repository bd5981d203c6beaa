# Takes events by POST, and stores each once in PostgreSQL.
#
#   DATABASE_URL=postgres://USER@HOST/DATABASE rainband run http-events.yaml
#   curl 127.0.0.1:8080/events -d '{"id": "e1", "type": "signup", "time": "2027-01-31T09:30:00Z"}'
#
# A request is answered when it is on disk, so none is lost while the database is away.

sources:
  events:
    http:
      address: ${LISTEN:-127.0.0.1:8080}
      path: /events

steps:
  rows:
    set:
      time: timestamp(time)
      user_id: record.?user.?id.orValue(null)
      properties: record.?properties.orValue({})

sinks:
  store:
    postgres:
      url: ${DATABASE_URL}
      set_up: |
        CREATE TABLE IF NOT EXISTS events (
          id text PRIMARY KEY, type text NOT NULL, time timestamptz NOT NULL,
          user_id text, properties jsonb NOT NULL
        )
      table: events
      # An event that a client sends again takes its own place.
      key: id
      columns: [type, time, user_id, properties]
