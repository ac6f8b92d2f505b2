import os
import signal
import subprocess
import sys

import pytest

from cluster import ray_cluster
from mer_sdk.errors import InputError, SetupError
from mer_sdk.parallel import run_jobs


@pytest.mark.parametrize(("jobs", "fork"), [(None, True), (2, False), (2, True)])
def test_results_come_in_order_from_where_they_should(jobs, fork):
    results = list(run_jobs(lambda n: (n * n, os.getpid()), range(5), jobs=jobs, fork=fork))
    assert [square for square, _ in results] == [0, 1, 4, 9, 16]
    assert all((pid == os.getpid()) == (jobs is None) for _, pid in results)


@pytest.mark.parametrize("fork", [False, True])
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_neither_busy_nor_idle_workers_outlive_a_stopped_run(fork, stop):
    program = f"""
import time
from mer_sdk.parallel import run_jobs
def work(_):
    print("working", flush=True)
    time.sleep(90)
list(run_jobs(work, [1], jobs=2, fork={fork}))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        run.send_signal(stop)
        run.communicate(timeout=60)  # it returns when nobody holds the pipe


@pytest.mark.parametrize("fork", [False, True])
def test_a_killed_worker_is_named(fork):
    with pytest.raises(SetupError, match="a worker was killed"):
        list(run_jobs(signal.raise_signal, [signal.SIGKILL], jobs=2, fork=fork))


def test_a_cluster_runs_even_one_job_and_gives_errors_back(tmp_path):
    def job(number):
        import ray

        if number == 2:
            raise InputError("not two")
        return number, ray.get_runtime_context().get_actor_id() is not None

    with ray_cluster(tmp_path) as address:
        assert list(run_jobs(job, range(2), jobs=1, ray=address)) == [(0, True), (1, True)]
        with pytest.raises(InputError, match="not two"):
            list(run_jobs(job, range(4), ray=address))


def test_without_ray_the_error_names_its_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SetupError, match=r"pip install '\.\[ray\]'"):
        list(run_jobs(abs, [1], ray="auto"))
