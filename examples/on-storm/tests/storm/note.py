import sys

from pystorm import Bolt


class Note(Bolt):
    def process(self, tup):
        with open(sys.argv[1], "a") as notes:
            notes.write(f"{tup.values.word} {tup.values[0]}\n")


Note().run()
