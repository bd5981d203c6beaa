# W1: a running count for each word, into a sink that discards it.
sources:
  sentences:
    files: ${INPUT}
steps:
  words:
    split: {field: line, into: word}
  count:
    aggregate:
      by: word
      fields: {count: count}
      emit: each
sinks:
  sink:
    discard:
