"""Data-parallel training: one process for each GPU, and one all-reduce of the flat gradient.

Every process draws the same batches and takes its own share of each. The first one also validates
and saves. It writes a byte to the others before each update, so they wait on a pipe meanwhile.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from torch import distributed

from synthmt.backends.subprocesses import start_child_process
from synthmt.backends.torch.devices import activate_device
from synthmt.errors import SynthmtError
from synthmt.training.schedule import Schedule
from synthmt.training.torch.state import restore_state
from synthmt.training.torch.train_step import TrainStep
from synthmt.training.trainer import TrainingTask

TrainStepFactory = Callable[[TrainingTask], tuple[TrainStep, Schedule]]


def count_replicas(task: TrainingTask) -> int:
    """Return the number of processes that share each batch of `task`."""
    return max(1, len(task.device.gpus))


@contextmanager
def start_replicas(task: TrainingTask, factory: TrainStepFactory) -> Iterator[Callable[[], None]]:
    """Start the other processes of `task`; yield a function that makes them run one update.

    `factory` is a module's function, which each process calls to create its own train step.
    """
    if (replica_count := count_replicas(task)) == 1:
        yield lambda: None
        return
    processes: list[subprocess.Popen[bytes]] = []

    def send_bytes(data: bytes, *receivers: "subprocess.Popen[bytes]") -> None:
        for process in receivers or processes:
            assert process.stdin
            try:
                process.stdin.write(data)
                process.stdin.flush()
            except BrokenPipeError:
                raise SynthmtError(
                    f"a data-parallel process exited with {process.wait()}"
                ) from None

    with tempfile.TemporaryDirectory() as directory:
        store_path = f"{directory}/rendezvous"
        try:
            command = [sys.executable, "-P", "-m", __name__]
            for _ in range(1, replica_count):
                processes.append(start_child_process(command, stdin=subprocess.PIPE))
            for rank, process in enumerate(processes, 1):
                device = replace(task.device, gpus=task.device.gpus[rank : rank + 1])
                # Only the first process reports progress and stops the training.
                own_task = replace(task, device=device, progress=None, stop_request=None)  # type: ignore[arg-type]
                arguments = (own_task, factory, store_path, rank, replica_count)
                send_bytes(pickle.dumps(arguments), process)
            _join_process_group(task, store_path, 0, replica_count)
            with suppress(GeneratorExit):  # Early stopping closes the trainer's generator.
                yield lambda: send_bytes(b"\n")
            for process in processes:
                assert process.stdin
                process.stdin.close()
            distributed.destroy_process_group()  # With NCCL, all processes must call this.
        finally:
            for process in processes:
                process.kill()
                process.wait()


def _join_process_group(task: TrainingTask, store_path: str, rank: int, replica_count: int) -> None:
    # All processes are on one node, so no port is opened to the network.
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    backend = "nccl" if activate_device(task.device).type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, f"file://{store_path}", rank=rank, world_size=replica_count
    )


def run_replica() -> None:
    """Run the updates that the first process requests on standard input."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):  # The first process saves before it ends.
        signal.signal(signal_number, signal.SIG_IGN)
    task, factory, *group_arguments = pickle.load(sys.stdin.buffer)
    _join_process_group(task, *group_arguments)
    train_step, schedule = factory(task)
    if task.start_directory:
        restore_state(train_step, task.start_directory)
    for _, pair_indices in zip(sys.stdin.buffer, train_step.batch_sampler, strict=False):
        learning_rate = schedule.compute_learning_rate(train_step.update_count + 1)
        train_step.run_update(pair_indices, learning_rate)
    distributed.destroy_process_group()


if __name__ == "__main__":
    run_replica()
