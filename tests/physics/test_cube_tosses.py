"""Against reality: where a tossed cube comes to rest."""

import numpy as np
import pytest
from rigs import below
from tosses import DATA, misses, read_tosses


@pytest.mark.skipif(not DATA.exists(), reason="the recorded tosses are not in ../shared/data/cube_tosses")
@pytest.mark.filterwarnings("ignore::tachphys.TachphysWarning")  # Some recorded poses dip into the table.
def test_tossed_cubes_come_to_rest_near_the_real_ones(contact):
    below(np.median(misses(read_tosses(), contact)), 0.22)
