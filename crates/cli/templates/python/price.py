"""A bolt. With pystorm installed, `from pystorm import Bolt, Tuple` does as well, and has more."""

from multilang import Bolt, Tuple


class Price(Bolt):
    def process(self, tup: Tuple) -> None:
        order = tup.values
        if order.quantity > 0:
            self.emit([order.product, order.quantity * order.price])


if __name__ == "__main__":
    Price().run()
