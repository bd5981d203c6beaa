adds up each shop's minutes:
  input:
    orders:
      - {shop: north, amount: 12.5, time: "2027-01-31T09:30:59Z"}
      - {shop: north, amount: 4, time: "2027-01-31T09:31:00Z"}
      - {shop: north, amount: 20, time: "2027-01-31T09:30:00Z"}
      - {shop: south, amount: twelve, time: "2027-01-31T09:30:00Z"}
  output:
    totals:
      - {start: "2027-01-31T09:30:00Z", shop: north, orders: 2, revenue: 32.5, largest: 20}
      - {start: "2027-01-31T09:31:00Z", shop: north, orders: 1, revenue: 4, largest: 4}
  ignore: [end]
  dead_letters: 1
