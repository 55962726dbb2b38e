import json
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tutee.cli import options
from tutee.cli.output import note
from tutee.cli.reading import Reader, reads_data
from tutee.cli.stopping import stoppable
from tutee.errors import TuteeError, require_extra

if TYPE_CHECKING:
    from tutee import Teacher
    from tutee.streaming.moments import Moment


@reads_data
def teach(
    read: Reader,
    teacher: Annotated[str, Argument(metavar="NAME=MODEL", help="A model's file, or a signal's classes: a=off,on.")],
    data: Annotated[str, Argument(metavar="[DATA]", help="A file, folder, video or camera:N. - is stdin.")] = "-",
    broker: options.Broker = None,
    follow: options.Follow = False,
    calibrate: Annotated[str | None, Option(metavar="FILE", help="Its outputs and labels for checked cases.")] = None,
    speed: Annotated[
        float | None, Option(metavar="X", min=1e-3, help="Play a recording at X times real time, not at full speed.")
    ] = None,
) -> None:
    """Watch a sensor, and send a teacher's probabilities with their times to a broker or to stdout."""
    from tutee.cli import cast
    from tutee.cli.sensor_feeds import feed_of
    from tutee.cli.sensors import Sensor
    from tutee.streaming.moments import report_skip

    [(name, given)] = cast.named("teach", [teacher], None).items()
    cast.require_free(name)
    speaker = cast.teacher(name, given, calibrate, hard=False, independent=False)
    feed, sent, skipped = feed_of(Sensor(name, data, speaker, read.options), follow), 0, 0
    with stoppable(), ExitStack() as connection:
        if broker:
            require_extra("mqtt", "paho")
            from tutee.streaming.broker import Publisher

            publisher = connection.enter_context(Publisher(broker, name, feed.live))
        for seq, moment in enumerate(_paced(filter(None, feed), speed)):
            try:
                message = _message(name, speaker, moment, seq)
            except TuteeError as error:
                report_skip(moment, error, skipped := skipped + 1)
                continue
            if broker:
                publisher.send(message)
            else:
                print(json.dumps(message), flush=feed.live or bool(speed))
            sent += 1
    if skipped and not sent:
        raise TuteeError(f"none of the {skipped} samples could be used")
    lost = f", of which the broker never took {publisher.dropped}" if sent and broker and publisher.dropped else ""
    note(f"{sent} outputs{lost}" + (f", {skipped} samples skipped" if skipped else ""))


def _message(name: str, teacher: "Teacher", moment: "Moment", seq: int) -> dict[str, Any]:
    """A skipped sample uses up its number, so the student knows that the teacher missed something."""
    if moment.fault or moment.inputs.get(name) is None:
        raise TuteeError(moment.fault or f"it has no {name}")
    probabilities = teacher.probabilities(moment.inputs[name]).round(6).tolist()
    place = {"id": moment.id if moment.is_named else None, "time": moment.time, "end": moment.end, "seq": seq}
    stated = {key: value for key, value in place.items() if value is not None}
    return stated | {name: dict(zip(teacher.classes, probabilities, strict=True))}


def _paced(moments: Iterator["Moment"], speed: float | None) -> Iterator["Moment"]:
    origin = math.nan
    for moment in moments:
        if speed and moment.time is not None:
            origin = time.monotonic() - moment.time / speed if math.isnan(origin) else origin
            time.sleep(max(0, origin + moment.time / speed - time.monotonic()))
        yield moment
