"""The chain's relay as a pystorm bolt, which anchors and acks by itself."""

from pystorm import Bolt, Tuple


class Relay(Bolt):  # type: ignore[misc]
    def process(self, tup: Tuple) -> None:
        self.emit(list(tup.values))


if __name__ == "__main__":
    Relay().run()
