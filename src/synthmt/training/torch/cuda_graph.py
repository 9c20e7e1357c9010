"""Capturing a function as a CUDA graph."""

from collections.abc import Callable

import torch


class CudaGraphPool:
    """Captures graphs that share their temporary memory, and so must run one after another."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        self._memory_pool = torch.cuda.graph_pool_handle()

    def capture_graph(self, function: Callable[[], None]) -> Callable[[], None]:
        """Run `function` once, capture it as a CUDA graph, and return a function that replays it.

        The GPU's random state is restored, so that results do not depend on when this is called.
        """
        graph, random_state = torch.cuda.CUDAGraph(), torch.cuda.get_rng_state()
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            function()  # Kernels cannot be compiled during a capture.
        # Another thread may be validating meanwhile.
        with torch.cuda.graph(graph, self._memory_pool, self._stream, "thread_local"):
            function()
        torch.cuda.set_rng_state(random_state)
        return graph.replay


def capture_cuda_graph(function: Callable[[], None]) -> Callable[[], None]:
    """Return a function that replays `function` as a CUDA graph with its own memory."""
    return CudaGraphPool().capture_graph(function)
