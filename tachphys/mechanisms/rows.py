"""Finds the impulses of a mechanism's rows, exactly, by the primal active-set method.

Each round solves for the rows that are holding, and goes as far towards that as their bounds allow. A row that meets a
bound stays there, until the rest are solved and it is found to be pushing the wrong way. Rows keep their status from
step to step, so one round is usual.
"""

from tachphys.core.joint_tables import AT_LEAST, AT_MOST, CLOSURE, HOLDING
from tachphys.core.tolerances.joints import RELEASE_TOLERANCE
from tachphys.device.algebra import limited
from tachphys.device.language import Bool, Int, Real, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.basis import factor_entry, orthogonalise, ranked
from tachphys.mechanisms.coordinates import foresee_rates, freedom_count

_ROUNDS_FOR_A_ROW = 4


@formula
def _shortfall(m: Memory, row: Row) -> Real:
    return row.target - row.compliance * row.impulse - m.coordinate[row.coordinate].now


@formula
def _tolerance(m: Memory, mechanism: Row, row: Row) -> Real:
    coordinate = m.coordinate[row.coordinate]
    return RELEASE_TOLERANCE * mechanism.tolerance / coordinate.lever + m.world.rounding * ti.abs(row.target)


@func
def _add_modes(m: Memory, mechanism: Row, first_entry: Int, amount: Real) -> None:
    if amount != 0:
        for i in range(freedom_count(mechanism)):
            m.mode[mechanism.first_mode + i].pending += amount * m.entry[first_entry + i].value


@func
def _keep_within_bounds(m: Memory, mechanism: Row, unbounded: Bool) -> None:
    for r in range(mechanism.first_row, mechanism.last_row):
        row, status = m.row[r], m.row_state[r].status
        if row.live and not (unbounded and status == HOLDING):
            impulse = limited(row.impulse, row.least, row.most)
            if status != HOLDING:
                impulse = ti.select(status == AT_LEAST, row.least, row.most)
            _add_modes(m, mechanism, m.coordinate[row.coordinate].first_entry, impulse - row.impulse)
            row.impulse = impulse


@func
def _find_steps(m: Memory, mechanism: Row, unbounded: Bool) -> None:
    """Set each holding row's `step` of impulse, and how far `along` its vector of the basis the modes then go."""
    count = mechanism.holding
    for place in range(count):
        row = ranked(m, mechanism, place)
        left = _shortfall(m, row)
        for earlier in range(place):
            left -= factor_entry(m, mechanism, row, earlier).value * ranked(m, mechanism, earlier).along
        # A dependent row that contradicts the others takes so long a step that it, or one of them, meets a bound.
        # With no bounds it waits, since the rounding of such impulses would be left as speed when they were taken back.
        if row.dependent and (unbounded or row.kind == CLOSURE or ti.abs(left) < _tolerance(m, mechanism, row)):
            left = 0.0
        row.along = left / row.norm
        row.step = row.along
    for back in range(count):
        row = ranked(m, mechanism, count - 1 - back)
        step = row.step / row.norm
        row.step = step
        for earlier in range(count - 1 - back):
            other = ranked(m, mechanism, earlier)
            other.step -= factor_entry(m, mechanism, row, earlier).value * step


@func
def _take_steps(m: Memory, mechanism: Row, unbounded: Bool) -> Int:
    """Returns the row that cut them short, or −1."""
    share, blocked = 1.0, -1
    for place in range(ti.select(unbounded, 0, mechanism.holding)):
        row = ranked(m, mechanism, place)
        room = ti.max(ti.select(row.step > 0, row.most - row.impulse, row.impulse - row.least), 0.0)
        if share * ti.abs(row.step) > room:
            share, blocked = room / ti.abs(row.step), m.row[mechanism.first_row + place].ranked
    for place in range(mechanism.holding):
        row = ranked(m, mechanism, place)
        row.impulse += share * row.step
        _add_modes(m, mechanism, row.first_entry, share * row.along)
    if blocked >= 0:
        row = m.row[blocked]
        m.row_state[blocked].status = ti.select(row.step > 0, AT_MOST, AT_LEAST)
        row.impulse = ti.select(row.step > 0, row.most, row.least)
        mechanism.stale_reach |= row.folded
        row.folded, mechanism.stale_basis = 0, 1
    return blocked


@func
def _release(m: Memory, mechanism: Row, spared: Int) -> Int:
    """Let the row hold whose bound is the most wrong. Returns it, or −1."""
    worst, most = -1, 0.0
    for r in range(mechanism.first_row, mechanism.last_row):
        row, status = m.row[r], m.row_state[r].status
        if row.live and status != HOLDING and row.least < row.most and r != spared:
            wrong = ti.select(status == AT_LEAST, 1.0, -1.0) * _shortfall(m, row)
            if wrong > _tolerance(m, mechanism, row):
                wrong /= ti.sqrt(m.coordinate[row.coordinate].mobility + row.compliance)
                if wrong > most:
                    worst, most = r, wrong
    if worst >= 0:
        m.row_state[worst].status, mechanism.stale_basis = HOLDING, 1
    return worst


@func
def hold_rows(m: Memory, mechanism: Row) -> None:
    """Add to the pending modes the impulses with which the rows of the basis hold, whatever their bounds."""
    foresee_rates(m, mechanism)
    _find_steps(m, mechanism, True)
    _take_steps(m, mechanism, True)


@func
def solve_rows(m: Memory, mechanism: Row, unbounded: Bool) -> Bool:
    """Add the rows' impulses to the pending modes. Returns whether they were found.

    With `unbounded`, each row keeps its status, whatever impulse that takes.
    """
    _keep_within_bounds(m, mechanism, unbounded)
    rounds = _ROUNDS_FOR_A_ROW * (mechanism.last_row - mechanism.first_row + 1)
    is_solved, released, spared = False, -1, -1
    while True:
        foresee_rates(m, mechanism)
        if is_solved:
            released = -1
            if not unbounded and rounds > 0:
                released = _release(m, mechanism, spared)
            if released < 0:
                break
        if mechanism.stale_basis:
            orthogonalise(m, mechanism)
        _find_steps(m, mechanism, unbounded)
        blocked = _take_steps(m, mechanism, unbounded)
        # Only rounding sends a row straight back to the bound that it has just left.
        if blocked >= 0 and blocked == released:
            if (m.row[blocked].step > 0) == (_shortfall(m, m.row[blocked]) < 0):
                spared = blocked
        is_solved, released, rounds = blocked < 0, -1, rounds - 1
    for c in range(mechanism.first_coordinate, mechanism.last_coordinate):
        m.coordinate[c].rate = m.coordinate[c].now
    return rounds > 0
