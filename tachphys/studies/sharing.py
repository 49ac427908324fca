"""Where a study's batches run: in this process, in a few on this machine, or on a cluster."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tachphys.errors import InputError
from tachphys.scene.table import reading_key, shown
from tachphys.scene.values import read_count
from tachphys.studies.batches import Device, Variants
from tachphys.studies.scheduling import ThisProcess, chosen_device, device_held, sweep_demands

if TYPE_CHECKING:
    from tachphys.studies.cluster import Cluster

MAX_WORKERS = 256
Runner: TypeAlias = "ThisProcess | Cluster"


@dataclass(frozen=True)
class Sharing:
    """How the variants are shared out, which no result depends on."""

    batch: int | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name in ("batch", "workers"):
            if getattr(self, name) is not None:
                with reading_key(name):
                    object.__setattr__(self, name, read_count(getattr(self, name)))
        if self.workers and self.scheduler is not None:
            raise InputError(
                "--workers starts a cluster, and --scheduler names one that exists. Give only one of them."
            )
        if self.workers and self.workers > MAX_WORKERS:
            raise InputError(f"--workers {self.workers} is over the limit of {MAX_WORKERS}. Give one for each core.")
        if not isinstance(self.scheduler, str | None):
            raise InputError(f'scheduler must be an address such as "tcp://HOST:PORT", not {shown(self.scheduler)}.')

    @contextlib.contextmanager
    def runner(self, device: Device, variants: Variants, root: Path) -> Iterator[Runner]:
        """Ready to run: a backend or a scheduler that does not work is refused here."""
        if self.scheduler is None:
            device = chosen_device(device, lambda: sweep_demands(variants, root))
        if self.scheduler is None and self.workers is None:
            with device_held(device) as held:
                yield ThisProcess(held)
            return
        from tachphys.studies.cluster import existing_cluster, local_cluster

        if self.workers:
            cluster = local_cluster(self.workers, device)
        else:  # each worker chooses for its own machine
            demands = sweep_demands(variants, root) if device[0] == "auto" else ()
            cluster = existing_cluster(self.scheduler or "", device, demands)
        with cluster as one:
            yield one
