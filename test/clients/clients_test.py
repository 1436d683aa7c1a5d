"""Runs packaged OpenCL programs under `clcl run`.

usage: clients_test.py CLCL [TEST...]
"""
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CLCL = sys.argv.pop(1)
HERE = Path(__file__).resolve().parent


class Clients(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.report = self.folder / "report.json"
        # The clients' own caches and clcl's start empty. PoCL's is the build tree's.
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith(("PYOPENCL_", "OPENCV_", "CLBLAST_"))}
        self.environment["XDG_CACHE_HOME"] = str(self.folder)
        self.environment["CLCL_CACHE_DIR"] = str(self.folder / "clcl")

    def run_client(self, *command: str) -> str:
        self.report.unlink(missing_ok=True)
        result = subprocess.run(
            [CLCL, "run", "-q", "--schedule", "static", "--report", str(self.report), "--",
             *command], env=self.environment, cwd=self.folder, text=True, timeout=600,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode, 0, result.stdout)
        return result.stdout

    def assert_split(self, *names: str) -> None:
        """The named kernels ran on both devices, and any other had a single work-group."""
        split = set()
        for kernel in json.loads(self.report.read_text())["kernels"]:
            self.assertIn(kernel["reason"], (None, "the launch has only one work-group"), kernel)
            if kernel["split_launches"] > 0 and min(kernel["groups"]) > 0:
                split.add(kernel["name"])
        self.assertLessEqual(set(names), split)

    def check_cold_and_warm(self, command: list[str], *names: str) -> None:
        self.run_client(sys.executable, *command)
        self.assert_split(*names)
        # With no rewriter and no cache of clcl's, only the client's stored binaries can split.
        self.environment["CLCL_REWRITER"] = str(self.folder / "absent")
        self.environment["CLCL_CACHE_DIR"] = str(self.folder / "empty")
        self.run_client(sys.executable, *command)
        self.assert_split(*names)

    def test_clinfo(self) -> None:
        output = self.run_client("clinfo")
        self.assertRegex(output, r"Number of platforms +1\n")
        self.assertRegex(output, r"Device Name +clcl compound device\n")
        self.assertNotRegex(output, r"error -?\d|size mismatch")

    def test_clblast(self) -> None:
        output = self.run_client("clblast_test_xdot", "-q")
        self.assertEqual(set(re.findall(r"(\d+) test\(s\) failed", output)), {"0"}, output)
        self.assertRegex(output, r"[1-9]\d* test\(s\) passed")
        self.assert_split("Xdot")

    def test_pyopencl(self) -> None:
        self.check_cold_and_warm([str(HERE / "pyopencl_client.py"), "arithmetic", "reduction"],
                                 "multiply", "axpbyz", "reduce_kernel_stage1")

    def test_opencv(self) -> None:
        self.check_cold_and_warm([str(HERE / "opencv_client.py")], "transpose")

    def test_newer_language_without_asking(self) -> None:
        self.run_client(sys.executable, str(HERE / "pyopencl_client.py"), "linear_ids")
        self.assert_split("number")


if __name__ == "__main__":
    unittest.main()
