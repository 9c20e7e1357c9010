"""A real one-node Slurm with stand-in GPUs, in a network namespace that has only loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from support.project import wait_until

# .ci/run unpacks Slurm's clients into the virtual environment, to keep them off PATH.
SEARCH_PATH = os.pathsep.join(
    [f"{sys.prefix}/slurm/usr/bin", f"{sys.prefix}/slurm/usr/sbin", os.environ["PATH"], "/usr/sbin"]
)
PROGRAMS = ("sbatch", "slurmctld", "slurmd", "munged", "ip", "nsenter")


def get_skip_reason():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]:
        return f"Slurm is not installed (no {', '.join(missing)}); see .ci/run"
    return "starting Slurm needs root" if os.geteuid() else ""


class Cluster:
    def __init__(self, directory):
        self.directory = directory
        self.daemons = [subprocess.Popen(["unshare", "--net", "sleep", "infinity"])]
        namespace = Path(f"/proc/{self.daemons[0].pid}/ns/net")
        wait_until(lambda: namespace.readlink() != Path("/proc/self/ns/net").readlink())
        environment = [f"SLURM_CONF={directory}/slurm.conf", f"PATH={directory}/bin:{SEARCH_PATH}"]
        self.launcher = ["nsenter", f"--net={namespace}", "env", *environment]

    def start(self):
        directory = self.directory
        for name in ("bin", "state", "spool"):
            (directory / name).mkdir()
        # Snakemake's job step drops SLURM_CONF, and a client without it would ask DNS.
        # Each wrapper also logs its arguments, to `<name>.log`.
        for name in ("sbatch", "srun", "squeue", "scontrol"):
            program = shutil.which(name, path=SEARCH_PATH)
            (directory / "bin" / name).write_text(
                f'#!/bin/sh\necho "$@" >> {directory}/{name}.log\n'
                f'SLURM_CONF={directory}/slurm.conf exec {program} "$@"\n'
            )
            (directory / "bin" / name).chmod(0o755)
        (directory / "slurm.conf").write_text(self._build_configuration())
        (directory / "gres.conf").write_text(
            "Name=gpu Type=standin File=/dev/null\nName=gpu Type=standin File=/dev/zero\n"
        )
        self.run("ip", "link", "set", "lo", "up")
        # Name look-ups fail on a host whose only address is 127.0.0.1.
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        self.run("mungekey", "--create", f"--keyfile={directory}/key")
        files = [f"--{name}-file={directory}/{name}" for name in ("key", "pid", "seed")]
        self._start_daemon(
            "munged", "--foreground", "--force", f"--socket={directory}/munge", *files
        )
        wait_until((directory / "munge").exists)
        self._start_daemon("slurmctld", "-D")
        self._start_daemon("slurmd", "-D")
        wait_until(lambda: "idle" in self.run("sinfo", "--noheader", check=False), 30)

    def stop(self):
        if len(self.daemons) == 4:
            self.run("scancel", "--me")
            wait_until(lambda: not self.list_jobs(), 30)
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()

    def run(self, *command, check=True):
        return subprocess.run(
            [*self.launcher, *command], capture_output=True, text=True, check=check
        ).stdout

    def update_setting(self, key, value):
        """Change the setting `key` of slurm.conf in the running cluster."""
        path = self.directory / "slurm.conf"
        path.write_text(re.sub(f"(?m)^{key}=.*", f"{key}={value}", path.read_text()))
        self.run("scontrol", "reconfigure")

    def list_jobs(self, *options, directory=None):
        """Return the fields of each job that `squeue` lists with `options`, from `directory`."""
        fields = ["JobID", "State", "Comment", "WorkDir", "Partition", "TimeLimit", "MinMemory"]
        fields += ["tres-per-job", "tres-per-node", "RestartCnt", "Reason"]
        listing = self.run(
            "squeue", "--noheader", "--Format=" + ",".join(f"{f}:|" for f in fields), *options
        )
        jobs = [dict(zip(fields, line.split("|"), strict=False)) for line in listing.splitlines()]
        return [job for job in jobs if directory is None or job["WorkDir"] == str(directory)]

    def _start_daemon(self, *command):
        with (self.directory / f"{command[0]}.log").open("w") as log:
            self.daemons.append(
                subprocess.Popen([*self.launcher, *command], stdout=log, stderr=log)
            )

    def _build_configuration(self):
        host, directory = socket.gethostname().split(".")[0], self.directory
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmUser": "root",
            "AuthInfo": f"socket={directory}/munge,cred_expire=5",  # The delay of a requeue.
            "StateSaveLocation": directory / "state",
            "SlurmdSpoolDir": directory / "spool",
            "SlurmctldPidFile": directory / "slurmctld.pid",
            "SlurmdPidFile": directory / "slurmd.pid",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core_Memory",
            "ProctrackType": "proctrack/linuxproc",
            "PreemptType": "preempt/partition_prio",
            "PreemptMode": "REQUEUE",
            "MailProg": "/bin/true",
            "MinJobAge": 3600,
            "KillWait": 10,
            "ReturnToService": 2,
            "GresTypes": "gpu",
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:standin:2",
        }
        partitions = ["cpu Default=YES", "gpu", "urgent PriorityTier=9"]
        partitions.append("short MaxTime=30 PreemptMode=CANCEL")
        lines = [f"{key}={value}" for key, value in settings.items()]
        return (
            "\n".join(lines + [f"PartitionName={p} Nodes={host} State=UP" for p in partitions])
            + "\n"
        )
