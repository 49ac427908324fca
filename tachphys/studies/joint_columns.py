"""Where joints go in a study's table, whose rows are bodies."""

from collections.abc import Sequence

from tachphys.results.joint_history import JOINT_COLUMNS

JOINT_HEADINGS = ("joint", *(f"joint_{column}" for column in JOINT_COLUMNS))


def table_rows(bodies: Sequence[str], children: Sequence[str]) -> list[tuple[int | None, int | None]]:
    """The body and the joint in each row. `children` names the child of each joint.

    A joint shares its child's row. If that is taken, as in a closed loop, it gets one of its own after the bodies.
    """
    first: dict[str, int] = {}
    for joint, child in enumerate(children):
        first.setdefault(child, joint)
    rows: list[tuple[int | None, int | None]] = [(body, first.get(name)) for body, name in enumerate(bodies)]
    placed = {joint for _, joint in rows}
    return rows + [(None, joint) for joint in range(len(children)) if joint not in placed]
