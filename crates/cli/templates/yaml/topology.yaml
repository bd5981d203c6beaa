# yaml-language-server: $schema=topology.schema.json
name: "{{name}}"

sources:
  orders:
    files: ${ORDERS:-data/*.csv}
    parse:
      format: csv
      types: {quantity: int, price: float}

steps:
  placed:
    filter: quantity > 0
  priced:
    set:
      amount: quantity * price
  totals:
    aggregate:
      by: product
      fields:
        orders: count
        revenue: sum(amount)

sinks:
  print:
    stdout: json
