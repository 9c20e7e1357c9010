"""Starting a child process that cannot outlive its job."""

import ctypes
import signal
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

PR_SET_PDEATHSIG = 1


def start_child_process(command: Sequence[str], **popen_options: Any) -> "subprocess.Popen[Any]":
    """Start `command` without a shell and return it. On Linux it is killed if this process dies.

    An orphan would keep its GPU, and keep writing to the directory of the job's next attempt.
    """
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        popen_options["preexec_fn"] = partial(prctl, PR_SET_PDEATHSIG, signal.SIGKILL)
    return subprocess.Popen(command, **popen_options)
