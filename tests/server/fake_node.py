"""A node of plain files for the real agent: /proc, cgroups of version 2, and a script for fake_nvml."""
import os
import time

from contract import SOURCE
from harness import AGENT

FAKE_NVML = os.environ.get("JOBFIT_FAKE_NVML", str(SOURCE / "build/release/tests/fake_nvml"))
PRESSURE = "some avg10=0.00 avg60=0.00 avg300=0.00 total=5000\n"
# Above the kernel's highest, so that no pid is a real process.
FIRST_PID = 5_000_000
# It has no name, so the agent gives the number.
UID = 54321


class FakeNode:
    def __init__(self, folder):
        self.folder = folder
        self.jobs = []
        self.born = time.monotonic()
        self.put("proc", {"uptime": "1000.00 1500.00\n", "sys/kernel/random/boot_id": "b007\n",
                          "pressure/cpu": PRESSURE, "pressure/memory": PRESSURE, "pressure/io": PRESSURE})
        self.put("cgroup", {"cgroup.controllers": "cpuset cpu memory\n"})

    def put(self, place, files):
        """It overwrites in place, since the agent keeps files open."""
        for name, text in files.items():
            path = self.folder / place / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(os.open(path, os.O_WRONLY | os.O_CREAT), "w") as file:
                file.write(text)

    def add_job(self, job, cpus, memory, gpus="", oom_kills=0):
        """One process, called solver. Returns its pid."""
        pid = FIRST_PID + job
        cgroup = f"system.slice/slurmstepd.scope/job_{job}"
        self.put(f"cgroup/{cgroup}", {
            "cgroup.procs": "", "step_batch/user/task_0/cgroup.procs": f"{pid}\n",
            "memory.current": f"{memory}\n", "memory.peak": f"{memory}\n", "memory.max": "max\n",
            "memory.stat": f"anon {memory}\nfile 0\nshmem 0\n", "memory.events": f"oom_kill {oom_kills}\n",
            "cpu.pressure": PRESSURE, "memory.pressure": PRESSURE, "io.pressure": PRESSURE})
        self.put(f"proc/{pid}", {
            "status": "Name:\tsolver\nUid:" + f"\t{UID}" * 4 + "\n", "schedstat": "2113572 0 4\n",
            "io": "rchar: 5\nwchar: 7\nsyscr: 9\nsyscw: 1\nread_bytes: 0\nwrite_bytes: 0\n",
            "cgroup": f"0::/{cgroup}/step_batch/user/task_0\n",
            "environ": f"SLURM_JOB_ID={job}\0SLURM_JOB_GPUS={gpus}\0"})
        self.jobs.append((cgroup, pid, cpus))
        self.advance()
        return pid

    def advance(self):
        """Brings each job's CPU time up to now."""
        for cgroup, pid, cpus in self.jobs:
            used = cpus * (time.monotonic() - self.born)
            self.put(f"cgroup/{cgroup}", {"cpu.stat": f"usage_usec {int(used * 1e6)}\nthrottled_usec 0\n"})
            self.put(f"proc/{pid}", {
                "stat": f"{pid} (solver) R 1 1 1 0 -1 4194560 226 0 0 0 {int(used * 100)} 0 0 0 20 0 1 0 "
                        "90000 2560000 330 268435456 1 1 1 0 0\n"})

    def command(self, name, *flags):
        return ["env", "-i", f"LD_LIBRARY_PATH={FAKE_NVML}", f"FAKE_NVML={self.folder / 'cards'}", AGENT,
                "--config=/dev/null", f"--node={name}", f"--proc-root={self.folder / 'proc'}",
                f"--cgroup-root={self.folder / 'cgroup'}", f"--spool={self.folder / 'spool'}", *flags]
