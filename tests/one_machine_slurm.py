"""A real Slurm cluster of one node, in namespaces of its own.

It has only a loopback network, as compute nodes often have no other. /etc/slurm is covered there,
so a configuration that the machine already has is neither seen nor changed.
"""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

_PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "unshare", "nsenter", "ip")
_CONFIG = """\
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=/run/slurm
SlurmdSpoolDir=/run/slurm/spool
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MpiDefault=none
MinJobAge=7200
NodeName=node NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=linux Nodes=node Default=YES
PartitionName=macs Nodes=node
"""
_START = """\
set -e
ip link set lo up
# The resolver answers only for a family of which it has some address besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
hostname node
for folder in /etc/slurm /etc/munge /run; do mount -t tmpfs -o mode=755 none "$folder"; done
mkdir -p /run/munge /run/slurm/spool
echo "127.0.0.1 localhost node" >/run/hosts
mount --bind /run/hosts /etc/hosts
cp "$1" /etc/slurm/slurm.conf
(umask 077; head -c 1024 /dev/urandom >/etc/munge/munge.key)
munged --force --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld -D &
slurmd -D &
touch "$1.started"
wait
"""


class Cluster:
    def __init__(self, pid):
        self.enter = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts", "--pid"]

    def output_of(self, *command):
        return subprocess.run([*self.enter, *command], capture_output=True, text=True).stdout

    def jobs(self):
        """The partition, state, comment, memory and CPUs of each job so far."""
        table = self.output_of("squeue", "--noheader", "--states=all", "--format=%P|%T|%k|%m|%C")
        return [line.split("|") for line in table.splitlines()]


@contextmanager
def running_slurm(folder):
    os.environ["PATH"] += f"{os.pathsep}/usr/sbin"
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"needs {', '.join(missing)}: Debian's slurmctld, slurmd, munge and iproute2")
    unshare = ["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid() or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs root, and the right to make namespaces")
    (config := folder / "slurm.conf").write_text(_CONFIG)
    with (folder / "daemons.log").open("w") as log:
        daemons = subprocess.Popen(
            [*unshare, "sh", "-c", _START, "sh", config], stdout=log, stderr=log
        )
    try:
        _wait_for(config.with_suffix(".conf.started").exists, folder)
        cluster = Cluster(psutil.Process(daemons.pid).children()[0].pid)
        _wait_for(lambda: "idle" in cluster.output_of("sinfo"), folder)
        yield cluster
    finally:
        daemons.kill()  # The end of a namespace's first process ends all the others.
        daemons.wait()


def _wait_for(condition, folder):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, (folder / "daemons.log").read_text()
        time.sleep(0.2)
