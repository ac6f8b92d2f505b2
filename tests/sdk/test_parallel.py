import os
import subprocess
import sys

import pytest

from cluster import ray_cluster
from mer_sdk.errors import InputError, SetupError
from mer_sdk.parallel import run_jobs


@pytest.mark.parametrize("jobs", [None, 2])
def test_results_come_in_order_from_where_they_should(jobs):
    results = list(run_jobs(lambda n: (n * n, os.getpid()), range(5), jobs=jobs))
    assert [square for square, _ in results] == [0, 1, 4, 9, 16]
    assert all((pid == os.getpid()) == (jobs is None) for _, pid in results)


def test_workers_do_not_outlive_a_killed_run():
    program = """
import time
from mer_sdk.parallel import run_jobs
list(run_jobs(lambda _: print("working", flush=True) or time.sleep(90), range(2), jobs=2))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() and run.stdout.readline()
        run.kill()
        run.communicate(timeout=60)  # it returns when nobody holds the pipe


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
