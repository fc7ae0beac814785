"""Running the application under Granian."""

import errno
import http.client
import logging
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection
from granian.constants import Interfaces
from granian.log import LogLevels
from granian.server import MPServer

from clusterstudy.common.errors import InputError
from study.server.processes import PARENT_PID_VARIABLE, exit_with_parent

logger = logging.getLogger(__name__)

# Most threads are blocked: on a concurrency slot, a remote engine or a slow client.
_THREADS_PER_WORKER = 40
# Granian refuses connections beyond this. For participants, queuing is better than an error.
_MAX_CONNECTIONS_PER_WORKER = 10_000
_SIGNAL_POLL_SECONDS = 0.5
_JOB_WORKER_POLL_SECONDS = 2
_JOB_WORKER_STOP_TIMEOUT_SECONDS = 2
_LOOPBACK_BY_WILDCARD_HOST = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class _PollingEvent(threading.Event):
    """Python runs signal handlers in the main thread, which a signal delivered to another does not wake."""

    def wait(self, timeout: float | None = None) -> bool:
        if timeout is not None:
            return super().wait(timeout)
        while not super().wait(_SIGNAL_POLL_SECONDS):
            pass
        return True


class _Server(MPServer):
    """Stops on SIGHUP, which a closing terminal sends. Granian would reload, and so outlive the terminal."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.main_loop_interrupt = _PollingEvent()
        self._is_under_nohup = hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN

    def signal_handler_reload(self, *args: Any, **kwargs: Any) -> None:
        if not self._is_under_nohup:
            self.signal_handler_interrupt()  # type: ignore[no-untyped-call]


def resolve_bind_address(host: str, port: int) -> str:
    """Return the host's IP address. Raise if `port` is in use, which Granian would share silently."""
    try:
        family, _, _, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        socket.create_server(address[:2], family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use. Stop the other server, or choose another port."
            ) from None
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    return str(address[0])


def run_server(host: str, port: int, worker_count: int, on_ready: Callable[[str], None]) -> None:
    """Serve until interrupted. `on_ready` is called with the server's URL once it responds."""
    address = resolve_bind_address(host, port)
    reachable_host = _LOOPBACK_BY_WILDCARD_HOST.get(host, host)
    url_host = f"[{reachable_host}]" if ":" in reachable_host else reachable_host
    url = settings.PUBLIC_URL or f"http://{url_host}:{port}"
    os.environ["CLUSTERSTUDY_URL"] = url  # Workers are new processes, and accept the host that this names.
    connection.close()

    def notify_when_ready() -> None:
        while not _is_responding(reachable_host, port):
            time.sleep(0.05)
        on_ready(url)

    threading.Thread(target=notify_when_ready, daemon=True).start()
    _configure_resource_limits()
    server = _create_server(address, port, worker_count)
    with _supervise_job_worker(is_stopping=lambda: server.interrupt_signal):
        server.serve(target_loader=_load_in_worker)


def _load_in_worker(target: str) -> Any:
    """Granian's own loader would import from the working directory, where there may be an analysis.py."""
    exit_with_parent()
    if sys.platform != "win32":
        os.setpgrp()  # The server forwards SIGINT. A worker that receives it twice may hang.
    return pkgutil.resolve_name(target)


def _configure_resource_limits() -> None:
    # glibc and Granian's jemalloc would each keep spare memory for every thread.
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:2,tcache:false")
    if sys.platform != "win32":
        import resource

        # Each browser keeps a connection open, and the usual limit is 1,024 files or fewer.
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        new_limit = _MAX_CONNECTIONS_PER_WORKER if hard_limit == resource.RLIM_INFINITY else hard_limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, new_limit), hard_limit))


@contextmanager
def _supervise_job_worker(is_stopping: Callable[[], bool]) -> Iterator[None]:
    """Run a job worker process, and restart it whenever it exits."""
    command = [sys.executable, "-P", "-m", "clusterstudy", "worker", "--attached"]
    environment = os.environ | {PARENT_PID_VARIABLE: str(os.getpid())}
    # In its own process group, so that a terminal's signals reach only the server, which stops it cleanly.
    start_worker = partial(subprocess.Popen, command, env=environment, process_group=0)
    worker = start_worker()
    stopping = threading.Event()

    def restart_on_exit() -> None:
        nonlocal worker
        while not stopping.wait(_JOB_WORKER_POLL_SECONDS):
            if worker.poll() is not None and not is_stopping():
                logger.error("The job worker exited with status %s; restarting it.", worker.returncode)
                worker = start_worker()

    supervisor = threading.Thread(target=restart_on_exit, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        worker.terminate()
        try:
            worker.wait(_JOB_WORKER_STOP_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            worker.terminate()  # A second signal interrupts an import, which then rolls back.
            worker.wait()


def _create_server(address: str, port: int, worker_count: int) -> _Server:
    return _Server(
        "clusterstudy.wsgi:application",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=worker_count,
        blocking_threads=_THREADS_PER_WORKER,
        backpressure=_MAX_CONNECTIONS_PER_WORKER,
        backlog=4_096,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.error,
        log_dictconfig=settings.LOGGING | {"loggers": {**settings.LOGGING["loggers"], "_granian": {}}},
    )


def _is_responding(host: str, port: int) -> bool:
    with (
        suppress(OSError, http.client.HTTPException),
        closing(http.client.HTTPConnection(host, port, timeout=5)) as probe,
    ):
        probe.request("GET", "/")
        return bool(probe.getresponse().status)
    return False
