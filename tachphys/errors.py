"""The errors and warnings that users see. Each message is a sentence or two with the cause and the remedy."""


class TachphysError(Exception):
    """Base of every error that tachphys raises on purpose."""


class InputError(TachphysError, ValueError):
    """A scene, mesh, option or folder cannot be used as given. Commands exit with status 2."""


class SimulationError(TachphysError, RuntimeError):
    """The simulation or the machine failed. Commands exit with status 1."""


class OutputError(SimulationError):
    """Results could not be written. Nothing is wrong with the simulation, which can be resumed."""


class TachphysWarning(UserWarning):
    """The run goes on, but perhaps not as the user meant."""
