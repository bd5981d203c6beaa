name: old
components:
  - id: builder
    className: org.apache.storm.kafka.spout.KafkaSpoutConfig$Builder
    constructorArgs: ["BROKERS", ["NAME"]]
    configMethods:
      - name: setProp
        args:
          - group.id: "NAME"
            key.deserializer: org.apache.kafka.common.serialization.StringDeserializer
            value.deserializer: org.apache.kafka.common.serialization.StringDeserializer
  - id: config
    className: org.apache.storm.kafka.spout.KafkaSpoutConfig
    constructorArgs: [{ref: builder}]
config:
  topology.max.spout.pending: 100
spouts:
  - id: visits
    className: org.apache.storm.kafka.spout.KafkaSpout
    constructorArgs: [{ref: config}]
bolts:
  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[python, count.py, "DATABASE"]]
streams:
  - {from: visits, to: count, grouping: {type: FIELDS, args: [value]}}
