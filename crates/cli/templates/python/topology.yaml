# yaml-language-server: $schema=topology.schema.json
name: "{{name}}"

sources:
  orders:
    files: ${ORDERS:-data/*.csv}
    parse:
      format: csv
      types: {quantity: int, price: float}

steps:
  priced:
    shell:
      # With libraries in a virtual environment, start with .venv/bin/python.
      command: [python3, price.py]
      input: [product, quantity, price]
      fields: [product, amount]
      # It keeps nothing between orders, so the totals are exactly once.
      stateless: true
  totals:
    aggregate:
      by: product
      fields:
        orders: count
        revenue: sum(amount)

sinks:
  print:
    stdout: json
