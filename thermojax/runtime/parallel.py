"""Tasks that run here, or on the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from thermojax.runtime.errors import InputError, SolveError

_TIMEOUT_S = 10


def spread[T, U](
    work: Callable[[T], U], tasks: Sequence[T], client: Any
) -> Iterator[tuple[int, U]]:
    """Each task's number and answer, as it ends. `client` is a `distributed.Client`, or None.

    `work` goes to each worker once, so it may hold a model. Dask does a lost worker's tasks again.
    """
    if client is None:
        yield from enumerate(map(work, tasks))
        return
    distributed = _distributed()
    if not isinstance(client, distributed.Client):
        raise InputError(f"client is {client!r}. Give a dask.distributed.Client.")
    # Dask takes lists and tuples apart, but leaves what a function holds alone.
    shared = client.submit(partial(_same, work), pure=False)
    futures = [client.submit(partial(_apply, task), shared, pure=False) for task in tasks]
    numbers = {future.key: number for number, future in enumerate(futures)}
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    try:
        while numbers:
            try:
                future = finished.get(timeout=1)
            except Empty:
                _require_worker(client)
            else:
                yield numbers.pop(future.key), future.result()
    except distributed.KilledWorker:
        raise SolveError("a task has killed several workers. Give them more memory.") from None
    except distributed.CancelledError:
        raise SolveError("the cluster has dropped the job. Check its scheduler.") from None
    finally:
        client.cancel([shared, *futures])


def _require_worker(client: Any) -> None:
    """Raise InputError if the cluster has no worker, and has requested none from a job queue."""
    try:
        client.wait_for_workers(1, timeout=_TIMEOUT_S)
    except TimeoutError:
        if not (client.cluster and client.cluster.plan):
            raise InputError(
                f"the Dask cluster has had no worker for {_TIMEOUT_S} s. Start one with "
                f"`dask worker {client.scheduler.address}`, and run the job again."
            ) from None


def connect(address: str | None) -> Any:
    """A context that gives a client, or None without an address."""
    if not address:
        return nullcontext()
    distributed = _distributed()
    try:
        return distributed.Client(address, timeout=_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no Dask scheduler answers at {address}. Check the address.") from None


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError('a cluster needs Dask. Install thermojax with its "dask" extra.') from None
    return distributed


def _same[T](value: T) -> T:
    return value


def _apply[T, U](task: T, work: Callable[[T], U]) -> U:
    return work(task)
