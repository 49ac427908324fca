"""Takes out of an MJCF what would need further files or plugins, and names what has no counterpart here."""

from xml.etree.ElementTree import Element

from tachphys.scene.robots.notes import Notes

_REMOVED = {
    **dict.fromkeys(("texture", "layer"), "textures"),
    "skin": "skins",
    "sensor": "sensors",
    "custom": "<custom>",
    **dict.fromkeys(("flex", "flexcomp", "flexvert", "flexstrain"), "flexes"),
}
_IGNORED_ELEMENTS = {"camera": "cameras", "light": "lights", "plugin": "plugins"}
_SOFTNESS = "the softness of contacts, limits and equalities (solref, solimp)"
_IGNORED_ATTRIBUTES = {
    **dict.fromkeys(("margin", "gap"), "margin and gap"),
    **dict.fromkeys(("adhesion", "surfacevel", "springyield", "tensionref", "actuatorgravcomp", "delay"), ""),
}
_SOLVER_OPTIONS = "MuJoCo's solver options ({})"
_READ_OPTIONS = ("gravity", "density", "viscosity", "wind", "actuatorgroupdisable")


def prepare_mjcf(root: Element, notes: Notes) -> None:
    """Changes `root`."""
    for parent in root.iter():
        for child in list(parent):
            if child.tag in _REMOVED:
                parent.remove(child)
                if len(child) or child.attrib:
                    notes.unused(_REMOVED[child.tag])
    for element in root.iter():
        element.attrib.pop("texture", None)
        if element.tag == "hfield" and element.attrib.pop("file", ""):
            element.attrib.update(nrow="2", ncol="2")
        if element.tag in _IGNORED_ELEMENTS:
            notes.unused(_IGNORED_ELEMENTS[element.tag])
        for key, value in element.items():
            if key.startswith(("solref", "solimp", "solmix")):
                notes.unused(_SOFTNESS)
            elif key in _IGNORED_ATTRIBUTES and value.strip("0. ") not in ("", "false"):
                notes.unused(_IGNORED_ATTRIBUTES[key] or key)
    if options := [key for option in root.iterfind("option") for key in option.attrib if key not in _READ_OPTIONS]:
        notes.unused(_SOLVER_OPTIONS.format(", ".join(dict.fromkeys(options))))
    for compiler in root.iterfind("compiler"):
        # Every body of the file is to be a link, with its looks and in its own axes.
        for key in ("discardvisual", "fusestatic"):
            compiler.attrib.pop(key, None)
