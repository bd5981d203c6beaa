# An access log's requests by status, without those for static files.
sources:
  log:
    files: ${INPUT}
    parse: access_log
steps:
  pages:
    filter: method == 'GET' && !path.startsWith('/static/')
  statuses:
    aggregate:
      by: status
      fields: {requests: count}
sinks:
  print:
    stdout: json
