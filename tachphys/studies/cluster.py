"""Hands a sweep's batches to Dask: a cluster that exists already, or a few processes started here."""

import contextlib
import logging
import os
import signal
import tempfile
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from pathlib import Path
from typing import Any

from tachphys.errors import InputError, SimulationError, TachphysError, TachphysWarning
from tachphys.studies import worker
from tachphys.studies.batches import Batch, Device, Ends, Job, VariantEnd, Variants
from tachphys.studies.grid_meshes import MESHES
from tachphys.studies.scheduling import Demands, families, sample, slices
from tachphys.version import __version__

CONNECT_SECONDS = 10.0
_BATCHES_PER_WORKER = 4
"""At least, so that the workers end together and little is lost with one of them."""
_IDLE_SECONDS, _RESTART_SECONDS = 10.0, 60.0
"""How long with no workers until a scheduler gets a warning, and until a local cluster is given up."""


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler and --workers need the dask extra: pip install ".[dask]" in a clone of tachphys.'
        ) from None
    return distributed


@contextlib.contextmanager
def existing_cluster(address: str, device: Device, demands: Demands = ()) -> Iterator["Cluster"]:
    distributed = _distributed()
    with _dask_quietened():
        try:
            if not address.strip():
                raise ValueError("it is empty")
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = f"no Dask scheduler answered within {CONNECT_SECONDS:g} s" if isinstance(error, OSError) else error
            raise InputError(
                f"--scheduler {address}: {cause}. Give the address that 'dask scheduler' prints, as tcp://HOST:PORT."
            ) from None
        with client:
            yield Cluster(client, address, worker.Request(device, demands))


@contextlib.contextmanager
def local_cluster(workers: int, device: Device) -> Iterator["Cluster"]:
    """Listens on the loopback interface only, and has no dashboard. The cores are shared out among the workers."""
    distributed = _distributed()
    backend, precision, threads = device
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with _dask_quietened(), contextlib.ExitStack() as stack:
        with _children_deaf_to_ctrl_c():
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                # With no dashboard there are still status pages, which would listen on every interface.
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                memory_limit=None,
                silence_logs=logging.CRITICAL,
                local_directory=stack.enter_context(tempfile.TemporaryDirectory(prefix="tachphys-")),
            )
            stack.enter_context(cluster)
        client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
        device = backend, precision, threads or max(cores // workers, 1)
        yield Cluster(client, cluster.scheduler_address, worker.Request(device), is_local=True)


@contextlib.contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal sends it to every process, and it is for this one to stop the others. They inherit the mask."""
    if not hasattr(signal, "pthread_sigmask") or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextlib.contextmanager
def _dask_quietened() -> Iterator[None]:
    """Dask logs a traceback for each lost connection. What matters of that is reported here in a sentence."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("distributed", "distributed.client"))}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


class Cluster:
    def __init__(self, client: Any, address: str, request: worker.Request, is_local: bool = False) -> None:
        self._client, self._address, self._request, self._is_local = client, address, request, is_local
        with self._explaining():
            self.backends = {self._result(self._submit(worker.start, __version__, request))}

    def run(
        self,
        variants: Variants,
        job: Job,
        root: Path,
        numbers: Sequence[int],
        size: int | None,
        partly: Callable[[int], object],
    ) -> Iterator[Ends]:
        """Yields each batch as it ends. Dask gives the batch of a worker that has died to another."""
        files = {f"{MESHES}/{path.name}": path.read_bytes() for path in root.glob(f"{MESHES}/*") if path.is_file()}
        with self._explaining():
            # A task of their own, unlike scattered data, is sent once and outlives the worker that holds it.
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # Dask's, about a large mesh.
                meshes = self._client.submit(worker.Parcel.opened, worker.Parcel(files), pure=False)
            waiting, suspects = deque(self._split(variants, meshes, numbers, size)), []
            for part, ends in self._run_all(variants, job, meshes, waiting):
                if ends:
                    yield ends
                elif len(part) > 1:
                    waiting.extend(slices(part, -(-len(part) // 4)))
                else:
                    suspects.append(part)
            # Dask blames a death on the tasks that were queued on that worker too, so each gets a turn by itself.
            for suspect in suspects:
                for part, ends in self._run_all(variants, job, meshes, deque([suspect])):
                    yield ends or {part[0]: VariantEnd("failed", "Every worker that took this variant died.")}

    def _run_all(
        self, variants: Variants, job: Job, meshes: Any, waiting: deque[Sequence[int]]
    ) -> Iterator[tuple[Sequence[int], Ends | None]]:
        """Until `waiting`, which may grow, is empty. None stands for a batch with which several workers died."""
        running: dict[Future[Any], Sequence[int]] = {}
        while waiting or running:
            most = 2 * self._workers() + 2
            while waiting and len(running) < most:
                part = waiting.popleft()
                running[self._submit(worker.run, Batch.of(variants, part, job), meshes, self._request)] = part
            for future in self._some_ended(list(running)):
                ends = None
                if not isinstance(future.exception(), _distributed().KilledWorker):
                    backend, ends = future.result()
                    self.backends.add(backend)
                yield running.pop(future), ends

    def _split(
        self, variants: Variants, meshes: Any, numbers: Sequence[int], size: int | None
    ) -> Iterator[Sequence[int]]:
        share = -(-len(numbers) // (_BATCHES_PER_WORKER * max(self._workers(), 2)))
        for family in families(variants, numbers):
            room = size or len(family)
            if not size and min(share, len(family)) > 1:
                examples = Batch.of(variants, sample(family))
                room = self._result(self._submit(worker.room, examples, meshes, self._request))
            yield from slices(family, size or min(room, share))

    def _submit(self, task: Callable[..., object], *arguments: object) -> Future[Any]:
        """Ends once the result is here. Fetching it blocks for as long as its worker is dead, hence the thread."""
        remote = self._client.submit(task, *arguments, pure=False)
        local: Future[Any] = Future()

        def fetch() -> None:
            try:
                local.set_result(remote.result())
            except BaseException as error:
                local.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        return local

    def _workers(self) -> int:
        return len(self._client.nthreads())

    def _result(self, future: Future[Any]) -> Any:
        self._some_ended([future])
        return future.result()

    def _some_ended(self, futures: list[Future[Any]]) -> set[Future[Any]]:
        last_staffed = time.monotonic()
        while not (ended := wait(futures, 1, FIRST_COMPLETED).done):
            if self._client.status != "running":
                raise ConnectionError
            if self._workers():
                last_staffed = time.monotonic()
            elif self._is_local and time.monotonic() > last_staffed + _RESTART_SECONDS:
                raise ChildProcessError
            elif not self._is_local and time.monotonic() > last_staffed + _IDLE_SECONDS:
                message = f"The scheduler at {self._address} has no workers. Waiting for one to join."
                warnings.warn(message, TachphysWarning, stacklevel=2)
                last_staffed = time.monotonic()
        return ended

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except TachphysError as error:
            raise type(error)(f"On a worker of {self._address}: {error}") from None
        except ChildProcessError:
            raise SimulationError("Every worker has died. If memory ran out, use fewer --workers.") from None
        except Exception as error:
            signs_of_loss = (CancelledError, ConnectionError, _distributed().comm.CommClosedError)
            if self._client.status != "running" or isinstance(error, signs_of_loss):
                raise SimulationError(f"The scheduler at {self._address} was lost. Start it again.") from None
            cause = error.__cause__ or error
            raise SimulationError(
                f"The cluster at {self._address} failed: {type(cause).__name__}: {str(cause).strip()[-300:]}. Check "
                f"that the scheduler and every worker have tachphys {__version__}, and the same Dask as here."
            ) from None
