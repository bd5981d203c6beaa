# The same file runs on both engines. The settings after the first are Storm's fastest.
name: word-count
config:
  topology.max.spout.pending: 1000
  topology.workers: 1
  topology.shellbolt.max.pending: 1000
  topology.disable.loadaware.messaging: true
  topology.stats.sample.rate: 0.0005
  topology.bolt.wait.progressive.level2.count: 0
  progress: PROGRESS

spouts:
  - id: sentences
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[python, word_count.py, Sentences], [sentence]]

bolts:
  - id: split
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[python, word_count.py, Split], [word]]
  - id: count
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[python, word_count.py, Count], [word, count]]
    parallelism: 2

streams:
  - {from: sentences, to: split, grouping: {type: SHUFFLE}}
  - {from: split, to: count, grouping: {type: FIELDS, args: [word]}}
