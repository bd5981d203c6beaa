fills in what an event leaves out:
  input:
    events:
      - {id: e1, type: signup, time: "2027-01-31T10:30:00+01:00", user: {id: u7}}
      - {id: e2, type: visit, time: "2027-01-31T09:31:00Z", properties: {page: /}}
      - {id: e3, type: visit, time: yesterday}
  output:
    store:
      - {id: e1, type: signup, time: "2027-01-31T09:30:00Z", user_id: u7, properties: {}}
      - {id: e2, type: visit, time: "2027-01-31T09:31:00Z", user_id: null, properties: {page: /}}
  ignore: [user]
  dead_letters: 1
