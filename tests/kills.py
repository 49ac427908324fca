"""What a kill would leave of a folder, at every moment at which that changes."""

import contextlib
import sys

_CHANGES = {"open", "write", "writelines", "flush", "close", "__exit__", "truncate", "replace", "rename", "unlink"}


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def lay_out(files, folder):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@contextlib.contextmanager
def every_state_of(folder):
    """Yields a list that gets the folder's contents whenever a call has changed them, and also halfway through that."""
    states = []

    def look(frame, event, called):
        if event != "c_return" or called.__name__ not in _CHANGES:
            return
        if frame.f_globals.get("__name__", "").startswith(("zipfile", "numpy")):
            return  # For speed: an archive takes thousands of these.
        before, now = states[-1] if states else {}, contents(folder)
        changed = [name for name in now.keys() | before.keys() if now.get(name) != before.get(name)]
        # A draft is seen empty and part written, which is enough of its many writes.
        if all(name.endswith(".new") and before.get(name) and name in now for name in changed):
            return
        for name in now.keys() & before.keys():
            if len(now[name]) > len(before[name]) + 1 and now[name].startswith(before[name]):
                states.append(before | {name: now[name][: (len(before[name]) + len(now[name])) // 2]})
        states.append(now)

    sys.setprofile(look)
    try:
        yield states
    finally:
        sys.setprofile(None)
