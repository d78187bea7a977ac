"""Asks a Kafka broker which addresses it sends its clients on to.

librdkafka cannot be asked this, since it connects to those addresses before it tells them.
"""

import socket
import struct

from latecomer._core import InputError

# Metadata (API 3) in version 4: correlation id 1, no client id, no topics, and none to be created.
_REQUEST = struct.pack(">hhihi?", 3, 4, 1, -1, 0, False)


def advertised_by(address: str, timeout: float) -> set[str]:
    """Give HOST:PORT of each broker in the cluster, from the one at this HOST:PORT, without TLS or SASL."""
    host, _, port = address.rpartition(":")
    with socket.create_connection((host.strip("[]"), int(port)), timeout) as link, link.makefile("rb") as reply:
        link.sendall(struct.pack(">i", len(_REQUEST)) + _REQUEST)

        def number(size: int) -> int:
            value: int = struct.unpack(">h" if size == 2 else ">i", reply.read(size))[0]
            return value

        def words() -> str:
            return reply.read(max(0, number(2))).decode(errors="replace")

        try:
            _length, correlation, _throttle, num_brokers = (number(4) for _ in range(4))
            if correlation != 1:
                raise struct.error
            brokers = [(number(4), words().lower(), number(4), words()) for _ in range(num_brokers)]
        except struct.error:
            raise InputError(f"{address} does not answer as Kafka does without TLS or SASL") from None
    return {f"[{name}]:{its_port}" if ":" in name else f"{name}:{its_port}" for _, name, its_port, _ in brokers}
