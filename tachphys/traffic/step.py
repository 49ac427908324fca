"""Where traffic comes into a frame. A scene without it has none of these stages."""

from tachphys.core.tables import Features
from tachphys.device.stages import Once, Stages, only
from tachphys.traffic import roster, sinks, sources


def begin_frame(has: Features) -> Stages:
    marking = roster.passing_over_absent(has, (sinks.MARK_POSITIONS,))
    return only(has.traffic, Once(sources.open_frame), *roster.begin_frame(has), *marking)


def tick(has: Features) -> Stages:
    """Due while `world.dt` is still the length of the step that has been taken."""
    return only(has.traffic, Once(sources.tick))


def end_step(has: Features) -> Stages:
    """Due once everything has moved."""
    return only(has.traffic, sinks.REMOVE, *sources.put_on_trial(has), *roster.update(has))
