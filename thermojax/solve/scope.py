"""The settings and devices that a solve needs, for its own duration only."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import jax
import scipy.linalg  # noqa: F401  JAX factors with SciPy's BLAS, which has to be loaded to be found
from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)
_blas_lock = threading.Lock()


@contextmanager
def solving() -> Iterator[None]:
    """Float64, and no BLAS threads: on matrices this small they spin, and starve the march."""
    try:
        with jax.enable_x64(True), ExitStack() as stack:
            # The limit is process-wide: an overlapping solve would save it as the original count.
            if _blas_lock.acquire(blocking=False):
                stack.callback(_blas_lock.release)
                stack.enter_context(_get_controller().limit(limits=1, user_api="blas"))
            yield
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" in str(error):
            raise MemoryError(f"the JAX device is out of memory: {error}") from None
        raise


def get_devices() -> list[jax.Device]:
    """Return all of this process's devices, or the one that `jax.default_device` names."""
    chosen = jax.config.jax_default_device
    return [chosen] if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)


def get_host_devices() -> list[jax.Device]:
    """Return the devices for small programs, whose kernel launches would leave a GPU idle."""
    devices = get_devices()
    with suppress(RuntimeError):  # JAX_PLATFORMS excludes the CPU
        return devices if devices[0].platform == "cpu" else jax.local_devices(backend="cpu")
    return devices


def use_host_device() -> AbstractContextManager[None]:
    return jax.default_device(get_host_devices()[0])


def for_thread[T](function: Callable[..., T]) -> Callable[..., T]:
    """With this thread's JAX settings, as each thread has its own."""
    device = jax.config.jax_default_device

    def call(*arguments: Any) -> T:
        with jax.enable_x64(True), jax.default_device(device):
            return function(*arguments)

    return call
