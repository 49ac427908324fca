"""An orthonormal basis of the modes of a mechanism's holding rows, by modified Gram–Schmidt.

That keeps twice the digits of a Cholesky factor, which single precision needs to tell a redundant row from a heavy one.
The row in the p-th place has one more entry, after the freedoms' and p further on, for the root of its compliance. The
rows that contacts feel come first, so that their part of the basis stands alone.
"""

from tachphys.core.joint_tables import CLOSURE, HOLDING
from tachphys.core.tolerances.joints import DEPENDENT_ROUNDINGS, LEAST_DEPENDENCE, REDUNDANT_CLOSURE
from tachphys.device.language import Int, Real, formula, func, ti
from tachphys.device.memory import Memory, Row
from tachphys.mechanisms.coordinates import freedom_count


@formula
def ranked(m: Memory, mechanism: Row, place: Int) -> Row:
    """The row in a place of the basis."""
    row: Row = m.row[m.row[mechanism.first_row + place].ranked]
    return row


@formula
def factor_entry(m: Memory, mechanism: Row, row: Row, place: Int) -> Row:
    """How much of a row's modes lies along an earlier vector of the basis."""
    entry: Row = m.entry[row.first_entry + freedom_count(mechanism) + mechanism.last_row - mechanism.first_row + place]
    return entry


@func
def _rank_rows(m: Memory, mechanism: Row) -> Int:
    """List the holding rows, those that are folded first, each with its coordinate's modes. Returns how many."""
    count, size = 0, freedom_count(mechanism)
    for later in range(2):
        for r in range(mechanism.first_row, mechanism.last_row):
            row = m.row[r]
            if row.live and m.row_state[r].status == HOLDING and row.folded != later:
                coordinate = m.coordinate[row.coordinate]
                m.row[mechanism.first_row + count].ranked = r
                count, row.norm, row.dependent = count + 1, coordinate.mobility, 0
                for i in range(size):
                    m.entry[row.first_entry + i].value = m.entry[coordinate.first_entry + i].value
    return count


@formula
def _as_if_free(m: Memory, mechanism: Row, row: Row) -> Real:
    """The mobility that its coordinate would have on a free body with the mechanism's mass and size."""
    return 1 / (mechanism.mass * m.coordinate[row.coordinate].lever ** 2)


@func
def _bring_best_closure(m: Memory, mechanism: Row, place: Int, count: Int) -> None:
    """Pivot, so that the closures which are left over as redundant are those with the least of their own."""
    best, most, later = place, -1.0, place
    while later < count:
        row = ranked(m, mechanism, later)
        if row.kind != CLOSURE:
            break
        share = row.norm / _as_if_free(m, mechanism, row)
        if share > most:
            best, most = later, share
        later += 1
    here, there = m.row[mechanism.first_row + place], m.row[mechanism.first_row + best]
    displaced = here.ranked
    here.ranked = there.ranked
    there.ranked = displaced


@func
def _normalise(m: Memory, mechanism: Row, row: Row, size: Int) -> None:
    """Make a row's vector of `size` entries a unit one. All that is left of a dependent row is its own last entry."""
    mobility, free = m.coordinate[row.coordinate].mobility, _as_if_free(m, mechanism, row)
    least = ti.max(DEPENDENT_ROUNDINGS * m.world.rounding, LEAST_DEPENDENCE) ** 2 * mobility
    least = ti.max(least, ti.select(row.kind == CLOSURE, REDUNDANT_CLOSURE, LEAST_DEPENDENCE) ** 2 * free)
    row.dependent = row.norm + row.compliance < least
    norm = ti.sqrt(ti.max(row.norm + row.compliance, least))
    scale = ti.select(row.dependent, 0.0, 1 / norm)
    for i in range(size - 1):
        m.entry[row.first_entry + i].value *= scale
    m.entry[row.first_entry + size - 1].value = ti.select(row.dependent, 1.0, ti.sqrt(row.compliance) * scale)
    row.norm = norm


@func
def orthogonalise(m: Memory, mechanism: Row) -> None:
    """Afterwards a row's `norm` is its entry on the diagonal of the triangular factor."""
    count, folded = _rank_rows(m, mechanism), 0
    for place in range(count):
        _bring_best_closure(m, mechanism, place, count)
        row, size = ranked(m, mechanism, place), freedom_count(mechanism) + place + 1
        _normalise(m, mechanism, row, size)
        folded += row.folded
        for later in range(place + 1, count):
            other, along, left = ranked(m, mechanism, later), 0.0, 0.0
            m.entry[other.first_entry + size - 1].value = 0.0
            for i in range(size - 1):
                along += m.entry[row.first_entry + i].value * m.entry[other.first_entry + i].value
            for i in range(size):
                entry = m.entry[other.first_entry + i]
                value = entry.value - along * m.entry[row.first_entry + i].value
                entry.value, left = value, left + value * value
            factor = factor_entry(m, mechanism, other, place)
            other.norm, factor.value = left, along
    mechanism.holding, mechanism.folded, mechanism.stale_basis = count, folded, 0
