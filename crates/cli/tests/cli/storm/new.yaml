sources:
  visits:
    kafka: {brokers: "BROKERS", topics: "NAME", group: "NAME", start: group}
    parse: lines
steps:
  pages:
    set: {page: line}
  counts:
    aggregate: {by: page, fields: {visits: count}}
sinks:
  store:
    sqlite:
      path: new.db
      set_up: CREATE TABLE IF NOT EXISTS counts (page TEXT PRIMARY KEY, visits INTEGER)
      table: counts
      key: page
