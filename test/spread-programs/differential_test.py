"""Compares each program here, compiled as plain serial C, with its spread version.

usage: differential_test.py CC REWRITER LIBRARY INCLUDE_DIR [UNITTEST_FLAG...]
"""
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CC, REWRITER, LIBRARY, INCLUDE = sys.argv[1:5]
HERE = Path(__file__).resolve().parent


def run(*command, **variables):
    result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True,
                            text=True)
    if result.returncode != 0:
        raise AssertionError(f"{command} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


class Differential(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="clcl spread ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def build(self, source, *flags):
        spread, program = self.folder / "spread.c", self.folder / "spread"
        run(REWRITER, "spread", source, "-o", spread, *flags)
        run(CC, "-std=gnu99", "-Wall", "-Wextra", "-Wno-unknown-pragmas", "-Werror", spread, *flags,
            "-I", HERE, "-I", INCLUDE, LIBRARY, f"-Wl,-rpath,{Path(LIBRARY).parent}", "-lm",
            "-o", program)
        return program

    def compare(self, name, *flags, counts=(1, 2, 3, 4)):
        source, serial, report = HERE / name, self.folder / "serial", self.folder / "report.json"
        run(CC, "-ffp-contract=off", source, "-lm", "-o", serial)
        expected = run(serial)
        program = self.build(source, *flags)
        for count in counts:
            with self.subTest(devices=count):
                report.unlink(missing_ok=True)
                self.assertEqual(run(program, str(count), CLCL_REPORT=str(report),
                                     CLCL_DEVICES=",".join(map(str, range(count)))), expected)
                kernels = json.loads(report.read_text())["kernels"]
                self.assertEqual(len(kernels), source.read_text().count("omp target spread"))
                shares = [sum(kernel["groups"][d] for kernel in kernels) for d in range(count)]
                self.assertNotIn(0, shares)

    def test_clauses(self):
        self.compare("clauses.c")

    def test_clauses_with_openmp(self):
        self.compare("clauses.c", "-fopenmp")

    def test_loops(self):
        self.compare("loops.c")

    def test_meaning(self):
        self.compare("meaning.c", counts=(1, 3))

    def test_a_section_that_misses_at_run_time_names_the_line(self):
        source = self.folder / "halo.c"
        source.write_text("int a[99], b[99], reach = 2;\nint main(void) {\n"
                          "#pragma omp target spread spread_schedule(static, 8) "
                          "map(to: a[omp_spread_start:omp_spread_size + 1])\n"
                          "for (int i = 0; i < 90; i++) b[i] = a[i + reach];\n}\n")
        with self.assertRaisesRegex(AssertionError, r"halo.c:3: error: .* misses a\[9\]"):
            run(self.build(source))


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[5:]])
