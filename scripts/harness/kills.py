"""Kills a topology's workers again and again while it works."""

from collections.abc import Callable

from harness.cluster import Cluster
from harness.system import kill_and_wait, read_text, works_in


def workers_of(cluster: Cluster, topology: str) -> list[int]:
    """The pids of a topology's running workers on a cluster of one host, by port."""
    files = sorted(cluster.log_dir.glob(f"workers-artifacts/{topology}-[0-9]*/*/worker.pid"))
    pids = [int(text) for file in files if (text := read_text(file).strip()).isdigit()]
    return [pid for pid in pids if works_in(pid, cluster.directory)]


def kill_repeatedly(
    cluster: Cluster, topology: str, progress: Callable[[], int], *, kills: int, step: int, workers: int = 1
) -> None:
    """Sends SIGKILL to each worker in turn, `kills` times in all, and waits for its successor.

    `progress` counts finished work. Before each kill, and after the last, it must grow by `step` while all
    the workers run. So the topology's input must last until this returns.
    """

    def all_workers() -> list[int] | None:
        pids = workers_of(cluster, topology)
        return pids if len(pids) >= workers else None

    def await_progress() -> None:
        cluster.wait_for(f"{workers} workers of {topology}", all_workers)
        goal = progress() + step
        cluster.wait_for(f"the progress of {topology} to reach {goal}", lambda: progress() >= goal)

    for kill in range(kills):
        await_progress()
        pids = cluster.wait_for(f"{workers} workers of {topology}", all_workers)
        kill_and_wait(pids[kill % len(pids)])
    await_progress()
