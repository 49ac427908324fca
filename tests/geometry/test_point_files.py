"""A list of points gives its x, y and z, whichever program wrote it."""

import numpy as np
import pytest
from mesh_samples import BRICK, load_text, rows

from tachphys.errors import InputError, TachphysWarning

pytestmark = pytest.mark.filterwarnings("error::tachphys.TachphysWarning")
POINTS = BRICK + [0.25, -0.5, 0.125]  # noqa: RUF005 (an array)


def numbered(separator, after=""):
    return rows(POINTS, after=after, first=1, separator=separator)


FILES = {
    "comment": "# id,x,y,z\n" + numbered(","),
    "comment with another separator": "# made by hand\n#id, x, y, z\n# 8 points\n" + numbered(" "),
    "labelled comment": "# Columns: id x y z r\n" + numbered(" ", " 0.1"),
    "prose": "# the points as x y z, then normals\n" + rows(POINTS, after=" 0 0 1"),
    "comment after the points": rows(POINTS) + "# id x y z\n",
    "slashes": "//Id X Y Z\n8\n" + numbered(" "),
    "quoted": '"Point ID" "X" "Y" "Z" "Radius"\n' + numbered(" ", " 0.1"),
    "quoted comma and hash": '"#, of point","x","y","z"\n' + numbered(","),
    "tabs": "Point ID\tX\tY\tZ\tGrain size\n" + numbered("\t", "\t0.1"),
    "tabs with an empty column": "note\tx\ty\tz\n" + rows(POINTS, "\t", separator="\t"),
    "tabs with a label": "name\tx\ty\tz\n" + rows(POINTS, "grain 7\t", separator="\t"),
    "tabs as padding": rows(POINTS, separator="\t\t"),
    "commas and tabs": rows(POINTS, separator=",\t"),
    "aligned": "Point ID    X    Y    Z\n" + numbered("    "),
    "ParaView": '"Normals:0","Normals:1","Normals:2","Points:0","Points:1","Points:2"\n'
    + rows(POINTS, "0,0,1,", separator=","),
    "ParaView's spreadsheet": "Point ID,Points_0,Points_1,Points_2,Points_Magnitude\n" + numbered(",", ",9"),
    "long names": "id;Velocity X;Position X;Position Y;Position Z\n" + rows(POINTS, "1;0;", separator=";"),
    "units": "id x (m) y (m) z (m)\n" + numbered(" "),
    "a row of units": "id,x,y,z\n-,m,m,m\n" + numbered(","),
    "a title with numbers": "sep=;\nScan 3 12 2024\nid;x;y;z;\n;;;;\n" + numbered(";", ";"),
    "other names": "east,north,height\n" + rows(POINTS, separator=","),
    "other names after an index": "id,east,north,height\n" + numbered(","),
    "pandas": ",0,1,2\n" + numbered(","),
    "R": '"x" "y" "z"\n' + rows(POINTS, '"1" '),
    "a count": "8\n" + rows(POINTS, after=" 255 0 0"),
    "atoms": "8\nframe 1\n" + rows(POINTS, "C "),
}


@pytest.mark.parametrize("name", FILES)
def test_the_right_columns_are_taken(name, tmp_path):
    assert np.array_equal(load_text(tmp_path, "a.csv", FILES[name]).mesh.points, POINTS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5\t2,5\t3,5\n", "'1,5' where a coordinate"),
        ("1,5 2,5 3,5\n", "'1,5' where a coordinate"),
        ("x,y,z\n1,5,2,5,3,5\n", "decimals"),
        ("1,2\n4,5,6\n", "line 1 has too few"),
        ("#N/A,2,3\n4,5,6\n", "line 1 has '#N/A'"),
        ("x\ty\tz\tr\n1\t2\t3\t9\n4\t\t6\t9\n", "line 3 has an empty cell"),
        ("x,y,z\n1,2,3\nn/a,2,3\n", "line 3 has 'n/a'"),
        ("id,x,y,z\n1,1,2,3\nTotal,1,2,3\n", "line 3 is a row of 'Total'"),
        ('x,y,z,note\n1,2,3,"a\n4,5,6,b\n', "quote"),
        ("Point ID X Y Z\n1 0.1 0.2 0.3\n", "5 names and its first point 4"),
    ],
)
def test_what_is_in_doubt_is_refused(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_text(tmp_path, "a.csv", text)


@pytest.mark.parametrize(
    ("text", "doubt"), [(numbered(","), "counts the lines"), ("t,a,b,c\n0.5,1,2,3\n", "'t', 'a', 'b' are taken")]
)
def test_a_doubtful_first_three_are_warned_of(text, doubt, tmp_path):
    with pytest.warns(TachphysWarning, match=doubt):
        load_text(tmp_path, "a.csv", text)
