"""Teachers' messages over MQTT, on the topic PREFIX/NAME. Both ends reconnect by themselves."""

import itertools
import json
import logging
import os
import queue
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from tutee.errors import TuteeError
from tutee.files import explained
from tutee.streaming.moments import Moment, parsed

PASSWORD_VARIABLE = "TUTEE_MQTT_PASSWORD"
LARGEST_MESSAGE = 256_000
MOST_UNSENT = 10_000
REPEATED = 2
"""Each message also carries so many before it, so that a lost one leaves no hole."""
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_PATIENCE_SECONDS = 20
_KEEPALIVE_SECONDS = 10
_log = logging.getLogger("tutee")


class _Connection:
    def __init__(self, url: str, retry_seconds: float) -> None:
        try:
            parts = urlsplit(url)
            self._address = parts.hostname or "", parts.port or _PORTS[parts.scheme]
        except (ValueError, KeyError):
            self._address = "", 0
        if not self._address[0] or parts.password or any(mark in url for mark in "+#?"):
            raise TuteeError(
                f"write the broker as mqtt[s]://[USER@]HOST[:PORT][/PREFIX], with any password in {PASSWORD_VARIABLE}"
            )
        self._prefix, self._where = unquote(parts.path).strip("/") or "tutee", f"the broker at {parts.netloc}"
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), os.environ.get(PASSWORD_VARIABLE))
        if parts.scheme == "mqtts":
            with explained("use the client's certificate"):
                client.tls_set(certfile=os.environ.get("TUTEE_MQTT_CERT"), keyfile=os.environ.get("TUTEE_MQTT_KEY"))
        client.reconnect_delay_set(retry_seconds, retry_seconds)  # type: ignore[arg-type]
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        self._answered, self._refusal = threading.Event(), ""
        self._is_up = self._is_closing = False

    def __enter__(self) -> Self:
        """A broker that is starting is waited for. One that refuses is an error."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with explained(f"reach {self._where}"):
            while True:
                try:
                    self._client.connect(*self._address, keepalive=_KEEPALIVE_SECONDS)
                    break
                except ConnectionRefusedError:
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.25)
        self._client.loop_start()
        if not self._answered.wait(_PATIENCE_SECONDS) or self._refusal:
            self._close()
            why = self._refusal or "no answer"
            raise TuteeError(f"{self._where} refused ({why}): check mqtt or mqtts, the user, and {PASSWORD_VARIABLE}")
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _close(self) -> None:
        self._is_closing = True
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, _: Any, __: Any, ___: Any, reason: Any, ____: Any) -> None:
        if reason.is_failure:
            self._refuse(str(reason))
            return
        if self._answered.is_set():
            _log.warning("Connected to %s again", self._where)
        self._is_up, self._refusal = True, ""
        self._begin()

    def _begin(self) -> None:
        self._answered.set()

    def _refuse(self, why: str) -> None:
        if self._answered.is_set() and not self._refusal:
            _log.warning("%s now refuses: %s", self._where, why)
        self._refusal = why
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        if not self._answered.is_set():
            self._refuse("it hung up")
        elif self._is_up and not self._is_closing:
            _log.warning("Lost %s, and trying again", self._where)
        self._is_up = False


class Publisher(_Connection):
    """While the broker is away, a live teacher's messages queue up to a limit, and a recorded one waits."""

    def __init__(self, url: str, name: str, live: bool) -> None:
        super().__init__(url, retry_seconds=2)  # Slower than subscribers, so that they are back for the backlog.
        self._name, self._live = name, live
        self._earlier: deque[dict[str, Any]] = deque(maxlen=REPEATED)
        self._most = MOST_UNSENT if live else 100
        self._room = threading.Semaphore(self._most)
        self._client.on_publish = lambda *_: self._room.release()
        self.dropped = 0

    def send(self, message: dict[str, Any]) -> None:
        if self._room.acquire(blocking=not self._live):
            self._publish(message | {"sent": time.time()} if self._live else message)
        else:
            self.dropped += 1
        self._earlier.append(message)

    def __exit__(self, *error: object) -> None:
        """Says goodbye, and gives the broker time to take what is left."""
        self._publish({self._name: None, "done": True})
        deadline = time.monotonic() + (_PATIENCE_SECONDS if error[0] is None else 1)
        taken = sum(self._room.acquire(timeout=max(0, deadline - time.monotonic())) for _ in range(self._most + 1))
        self.dropped += max(0, self._most - taken)
        self._close()

    def _publish(self, message: dict[str, Any]) -> None:
        self._client.publish(f"{self._prefix}/{self._name}", json.dumps(message | {"earlier": [*self._earlier]}), qos=1)


class Subscriber(_Connection):
    def __init__(self, url: str, names: Sequence[str]) -> None:
        super().__init__(url, retry_seconds=0.25)
        self.topics = [f"{self._prefix}/{name}" for name in names]
        self._inbox: queue.Queue[tuple[bytes, float]] = queue.Queue(1000)
        self._client.on_subscribe, self._client.on_message = self._on_subscribe, self._on_message

    def moments(self) -> Iterator[Moment | None]:
        rows = itertools.count(1)
        while True:
            try:
                (payload, arrived), row = self._inbox.get(timeout=0.05), next(rows)
            except queue.Empty:
                yield None
                continue
            if len(payload) > LARGEST_MESSAGE:
                moment = Moment(row, fault=f"a message of more than {LARGEST_MESSAGE:,} bytes")
            else:
                moment = parsed(row, payload, ())
            moment.arrived = arrived
            yield moment

    def _begin(self) -> None:
        # In a session that ends with its connection, acknowledgements would save nothing and slow the broker.
        self._client.subscribe([(topic, 0) for topic in self.topics])

    def _on_subscribe(self, _: Any, __: Any, ___: Any, reasons: Any, ____: Any) -> None:
        if refused := [reason for reason in reasons if reason.is_failure]:
            self._refuse(str(refused[0]))
        self._answered.set()

    def _on_message(self, _: Any, __: Any, message: mqtt.MQTTMessage) -> None:
        """A retained message is of unknown age. A full inbox makes the broker wait, and at last drops the message."""
        if not message.retain and not self._is_closing:
            with suppress(queue.Full):
                self._inbox.put((bytes(message.payload[: LARGEST_MESSAGE + 1]), time.time()), timeout=1)
