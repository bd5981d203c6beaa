name: java
spouts:
  - id: names
    className: org.apache.storm.testing.TestWordSpout
bolts:
  - id: rust
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs:
      - [sh, -c, "chmod +x on-storm; exec ./on-storm serve --component count"]
      - [count, word]
    parallelism: 3
  - id: note
    className: org.apache.storm.flux.wrappers.bolts.FluxShellBolt
    constructorArgs: [[python, note.py, COUNTS]]
streams:
  - {from: names, to: rust, grouping: {type: FIELDS, args: [word]}}
  - {from: rust, to: note, grouping: {type: SHUFFLE}}
