"""What was mended in a mesh, in plain words."""


class RepairLog(list[str]):
    def note(self, verb: str, number: int, one: str, many: str | None = None, tail: str = "") -> None:
        """Note "dropped 3 unused nodes", unless the number is 0."""
        if number:
            self.append(f"{verb} {number:,} {one if number == 1 else many or one + 's'}{tail}")
