counts pages by hour and status:
  input:
    log:
      - 192.0.2.1 - - [31/Jan/2027:09:59:59 +0000] "GET / HTTP/1.1" 200 100
      - 192.0.2.1 - - [31/Jan/2027:10:30:00 +0100] "GET /about?from=home HTTP/1.1" 200 50
      - 192.0.2.1 - - [31/Jan/2027:09:30:01 +0000] "GET /logo.png HTTP/1.1" 200 9000
      - 192.0.2.2 - - [31/Jan/2027:10:00:00 +0000] "GET /gone HTTP/1.1" 404 -
      - this is no request
  output:
    store:
      - {start: "2027-01-31T09:00:00Z", status: 200, requests: 2, clients: 1, bytes: 150}
      - {start: "2027-01-31T10:00:00Z", status: 404, requests: 1, clients: 1, bytes: 0}
  ignore: [end]
  dead_letters: 1
