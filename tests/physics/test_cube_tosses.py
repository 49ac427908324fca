"""Against reality: where a tossed cube comes to rest."""

import numpy as np
import pytest
from rigs import G, below, close, cube, floor, run
from tosses import DATA, misses, read_tosses

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not DATA.exists(), reason="the recorded tosses are not in ../shared/data/cube_tosses")
@pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")  # Some recorded poses dip into the table.
def test_tossed_cubes_come_to_rest_near_the_real_ones(contact):
    below(np.median(misses(read_tosses(), contact)), 0.22)


@pytest.mark.parametrize("restitution", [0.125, 0.5])
def test_friction_acts_through_the_whole_of_a_bounce(contact, restitution):
    """A cube that never stops slipping loses μ times all the normal impulse, which after 1 s is m g × 1 s."""
    thrown = cube(position=(0, 0, 0.15), velocity=[5, 0, 0], friction=0.18, restitution=restitution)
    close(5 - run([thrown, floor()], 1.0, contact=contact).body("cube").velocity[-1, 0], 0.18 * G, 1e-3)
