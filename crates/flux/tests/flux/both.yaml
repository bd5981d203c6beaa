name: both
config:
  topology.workers: 1
  topology.message.timeout.secs: 120
  topology.max.spout.pending: 150
  topology.environment: ENVIRONMENT
  notes: DIRECTORY/notes
  count: 200

spouts:
  - id: lines
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[python, both.py, Lines], [line, "n"]]

bolts:
  - id: split
    className: &shell org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[python, both.py, Split], [word, number, attempt]]
    configMethods:
      - {name: setNamedStream, args: [direct, [number]]}
      - {name: setNamedStream, args: [numbers, [number, attempt]]}
    parallelism: 2
  - {id: count, className: *shell, constructorArgs: [[python, both.py, Count]], numTasks: 3}
  - {id: chosen, className: *shell, constructorArgs: [[python, both.py, Sign]], parallelism: 2}
  - {id: every, className: *shell, constructorArgs: [[python, both.py, Sign]], parallelism: 2}
  - {id: first, className: *shell, constructorArgs: [[python, both.py, Sign]], parallelism: 2}
  - {id: judge, className: *shell, constructorArgs: [[python, both.py, Judge]], parallelism: 2}
  - id: batch
    className: *shell
    constructorArgs: [[python, both.py, Batch]]
    configMethods:
      - {name: addComponentConfig, args: [topology.tick.tuple.freq.secs, 1]}

streams:
  - {from: lines, to: split, grouping: {type: SHUFFLE}}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
  - {from: split, to: chosen, grouping: {type: DIRECT, streamId: direct}}
  - {from: split, to: every, grouping: {type: ALL, streamId: numbers}}
  - {from: split, to: first, grouping: {type: GLOBAL, streamId: numbers}}
  - {from: split, to: judge, grouping: {type: SHUFFLE, streamId: numbers}}
  - {from: split, to: batch, grouping: {type: SHUFFLE, streamId: numbers}}
