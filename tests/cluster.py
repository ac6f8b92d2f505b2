"""A Ray cluster of one node, for tests. It is on loopback, and contacts nothing."""

import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def ray_cluster(home):
    """Yields the address. `home` is an empty folder, which stands in for the cluster's $HOME."""
    # Without this file, Ray asks the clouds' metadata addresses where it is, even with stats off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    program = """
import sys, ray
cluster = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=80 << 20)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        # Leaving the block closes its stdin, and Ray takes its processes along as it exits.
        with subprocess.Popen(
            [sys.executable, "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as head:
            address = head.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address
