"""Runs packaged OpenCL programs under `clcl run`.

usage: clients_test.py CLCL static|default [TEST...]

The default schedule needs posing GPUs, whose launches can be made worth splitting.
"""
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from ffmpeg_filters import FILTERS, OWN_KERNELS, SPLITTING, ffmpeg_command

CLCL = sys.argv.pop(1)
STATIC = sys.argv.pop(1) == "static"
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
        if not STATIC:
            # The same arrangement as `SlowGpus` in test/compound/fixture.hpp.
            self.environment.update(POSING_WHOLE_US="25000", POSING_UNITS="1", CLCL_STAGING="1")

    def execute(self, *command: str, **variables: str) -> str:
        result = subprocess.run(command, env=self.environment | variables, cwd=self.folder,
                                text=True, timeout=600, stdout=subprocess.PIPE,
                                stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode, 0, result.stdout)
        return re.sub(r"(?m)^\d+ warnings? generated\.\n", "", result.stdout)

    def run_client(self, command: list[str], *splitting: str) -> str:
        """Returns the output of all runs. The named kernels must run on all devices."""
        flags = ["--schedule", "static"] if STATIC else []
        output, unsplit = "", set(splitting)
        # By default, a kernel that runs once is only timed, and split in the next process.
        for _ in range(1 if STATIC else 2):
            self.report.unlink(missing_ok=True)
            output += self.execute(CLCL, "run", "-q", *flags, "--report", str(self.report), "--",
                                   *command)
            self.kernels = json.loads(self.report.read_text())["kernels"] if splitting else []
            unsplit -= {kernel["name"] for kernel in self.kernels
                        if kernel["split_launches"] > 0 and min(kernel["groups"]) > 0}
            if not unsplit:
                break
        self.assertFalse(unsplit, self.kernels)
        return output

    def assert_all_split(self) -> None:
        """Under `static`, only a kernel with a single work-group stayed whole."""
        for kernel in self.kernels if STATIC else []:
            self.assertIn(kernel["reason"], (None, "the launch has only one work-group"), kernel)

    def check_cold_and_warm(self, command: list[str], *splitting: str) -> None:
        self.run_client([sys.executable, *command], *splitting)
        self.assert_all_split()
        if not STATIC:
            return
        # With no rewriter and no cache of clcl's, only the client's stored binaries can split.
        self.environment["CLCL_REWRITER"] = str(self.folder / "absent")
        self.environment["CLCL_CACHE_DIR"] = str(self.folder / "empty")
        self.run_client([sys.executable, *command], *splitting)
        self.assert_all_split()

    def test_clinfo(self) -> None:
        output = self.run_client(["clinfo"])
        self.assertRegex(output, r"Number of platforms +1\n")
        self.assertRegex(output, r"Device Name +clcl compound device\n")
        self.assertNotRegex(output, r"error -?\d|size mismatch")

    def test_clblast(self) -> None:
        output = self.run_client(["clblast_test_xdot", "-q"], "Xdot")
        self.assertEqual(set(re.findall(r"(\d+) test\(s\) failed", output)), {"0"}, output)
        self.assertRegex(output, r"[1-9]\d* test\(s\) passed")
        self.assert_all_split()

    def test_pyopencl(self) -> None:
        self.check_cold_and_warm([str(HERE / "pyopencl_client.py"), "arithmetic", "reduction"],
                                 "multiply", "axpbyz", "reduce_kernel_stage1")

    def test_opencv(self) -> None:
        self.check_cold_and_warm([str(HERE / "opencv_client.py")], "transpose")

    def test_newer_language_without_asking(self) -> None:
        self.run_client([sys.executable, str(HERE / "pyopencl_client.py"), "linear_ids"], "number")

    def test_ffmpeg(self) -> None:
        """FFMPEG_FILTERS names filters of ffmpeg_filters.py, or is "all"."""
        (self.folder / "own.cl").write_text(OWN_KERNELS)
        # PoCL takes seconds to compile each.
        names = os.environ.get("FFMPEG_FILTERS", "avgblur boxblur nlmeans overlay unsharp")
        for name in FILTERS if names == "all" else names.split():
            with self.subTest(name):
                command = ffmpeg_command(name)
                plain = self.execute(*command, OCL_ICD_VENDORS="pocl.icd")
                self.assertRegex(plain, r"^MD5=\w{32}\n$")
                output = self.run_client(command, *SPLITTING.get(name, ()))
                self.assertEqual(set(output.splitlines()), {plain.strip()})


if __name__ == "__main__":
    unittest.main()
