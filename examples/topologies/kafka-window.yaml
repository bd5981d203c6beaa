# Adds up each shop's orders by the minute, from one Kafka topic to another, exactly once.
#
#   BROKERS=HOST:9092 rainband run kafka-window.yaml
#
# An order is like {"shop": "north", "amount": 12.5, "time": "2027-01-31T09:30:00Z"}.
# Read the results with isolation.level=read_committed.

sources:
  orders:
    kafka:
      brokers: ${BROKERS:-localhost:9092}
      topics: ${FROM:-orders}
      group: ${GROUP:-orders-by-minute}
    # A minute closes when orders of 10 s after its end have come. Later ones are dead letters.
    event_time: {field: time, lag: 10s}

steps:
  minutes:
    aggregate:
      by: shop
      window: {tumbling: 1m}
      fields:
        orders: count
        revenue: sum(amount)
        largest: max(amount)

sinks:
  totals:
    kafka:
      brokers: ${BROKERS:-localhost:9092}
      topic: ${TO:-orders-by-minute}
      key: shop
