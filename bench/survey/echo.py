"""A bolt that hands each tuple back, on the library that `rainband new --python` supplies."""

from multilang import Bolt, Tuple


class Echo(Bolt):
    def process(self, tup: Tuple) -> None:
        self.emit(tup.values)


if __name__ == "__main__":
    Echo().run()
