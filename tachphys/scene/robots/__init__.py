"""Robots from URDF and MJCF files, which become ordinary bodies, joints, pairs and transmissions.

A file is read as a `Document`, compiled by MuJoCo, and kept as a `Description` that needs MuJoCo no more. A `Robot`
table then poses it and names its pieces. Only `compiling.py` imports MuJoCo, and only when it is called.
"""
