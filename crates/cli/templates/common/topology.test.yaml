# Each test gives the sources their input, and says what the sinks should get, in any order.
adds up each product:
  input:
    orders:
      - product,quantity,price
      - tea,2,4.50
      - coffee,1,7.25
      - tea,1,4.00
  output:
    print:
      - {product: tea, orders: 2, revenue: 13}
      - {product: coffee, orders: 1, revenue: 7.25}

skips empty orders and rejects bad ones:
  input:
    orders:
      - product,quantity,price
      - cocoa,0,5.00
      - cocoa,many,5.00
  output:
    print: []
  dead_letters: 1
