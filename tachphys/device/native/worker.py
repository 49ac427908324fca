"""The process that compiles units. It reads a recipe and then their numbers, and answers with each one's code."""

import os
import pickle
import sys
from typing import BinaryIO

from tachphys.device.language import start_for_lowering
from tachphys.device.native.lowering import lower
from tachphys.device.native.machine_code import object_file
from tachphys.device.native.units import units_of
from tachphys.device.source import IMPORTED_SOURCE


def main(answers: BinaryIO) -> None:
    source, recipe = pickle.load(sys.stdin.buffer)
    units = units_of(recipe)
    if source != IMPORTED_SOURCE:
        sys.exit("the source of tachphys has changed since it was imported. Start the program again")
    start_for_lowering(recipe.precision)
    while line := sys.stdin.buffer.readline():
        text, read = lower(recipe, units[int(line)])
        pickle.dump((read, object_file(text, recipe.atomic or int(line) == len(units) - 1)), answers)
        answers.flush()
    os._exit(0)  # Taichi would take a while to free every kernel.
