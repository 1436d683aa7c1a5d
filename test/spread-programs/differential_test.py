"""Compares each program here, compiled as plain serial C, with its spread version.

usage: differential_test.py CC REWRITER LIBRARY INCLUDE_DIR [UNITTEST_FLAG...]

SPREAD_SEEDS=FIRST:END chooses the generated programs.
"""
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from generate import generate

CC, REWRITER, LIBRARY, INCLUDE = sys.argv[1:5]
HERE = Path(__file__).resolve().parent


def run(*command, **variables):
    result = subprocess.run(command, env={**os.environ, **variables}, capture_output=True,
                            text=True)
    # Oclgrind reports an access outside a buffer, and goes on.
    if result.returncode != 0 or "Invalid " in result.stderr:
        raise AssertionError(f"{command} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


class Comparison(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="clcl spread ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def build(self, source, *flags):
        spread, program = self.folder / "spread.c", self.folder / "spread"
        run(REWRITER, "spread", source, "-I", HERE, "-o", spread, *flags)
        run(CC, "-std=gnu99", "-Wall", "-Wextra", "-Wno-unknown-pragmas", "-Werror", spread, *flags,
            "-I", HERE, "-I", INCLUDE, LIBRARY, f"-Wl,-rpath,{Path(LIBRARY).parent}", "-lm",
            "-o", program)
        return program

    def compare(self, name, *flags, counts=(1, 2, 3, 4)):
        source, serial, report = HERE / name, self.folder / "serial", self.folder / "report.json"
        run(CC, "-ffp-contract=off", "-I", HERE, source, "-lm", "-o", serial)
        expected = run(serial)
        program = self.build(source, *flags)
        for count in counts:
            with self.subTest(devices=count):
                report.unlink(missing_ok=True)
                self.assertEqual(run(program, str(count), CLCL_REPORT=str(report),
                                     CLCL_DEVICES=",".join(map(str, range(count)))), expected)
                kernels = json.loads(report.read_text())["kernels"]
                if source.parent == HERE:  # A generated loop may have no iterations.
                    self.assertEqual(len(kernels), source.read_text().count("omp target spread"))
                shares = [sum(kernel["groups"][d] for kernel in kernels) for d in range(count)]
                self.assertNotIn(0, shares)


class Language(Comparison):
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


class Memory(Comparison):
    """These need three devices."""

    def test_pointers(self):
        self.compare("pointers.c", counts=(1, 3))

    def test_footprints(self):
        self.compare("footprints.c", counts=(1, 3))

    def test_wrapping(self):
        self.compare("wrapping.c", counts=(1, 3))

    def test_stale(self):
        self.compare("stale.c", counts=(3,))

    def test_an_array_needs_a_section_if_what_the_loop_may_use_cannot_be_mapped(self):
        unknown, partial = "cannot tell .* of 'p' .* a section", r"needs known\[0:99\], but .* only"
        cases = [("", "if (i < known[0]) p[i] = 1;", unknown),
                 ("", "if (known[i]) known[i] = p[i];", unknown),
                 ("", "known[i] = p[known[i]];", unknown),
                 ("", "for (int j = 0; j < known[0]; j++) p[i * 9 + j] = 1;", unknown),
                 ("known[0:50]", "if (p[0]) known[i] = 1;", partial),
                 ("p[0:9], p[20:9]", "if (known[i]) p[known[i]] = 1;", r"needs p\[0:29\], but")]
        source = self.folder / "unknown.c"
        source.write_text('#include "fenced.h"\nint known[99];\n'
                          "int main(int count, char **words) { int *p = fenced(200, count);\n"
                          + "".join(f"if (*words[1] == '{n}') {{\n"
                                    + (region and f"#pragma omp target data spread map({region})")
                                    + "\n{\n#pragma omp target spread\n"
                                    f"for (int i = 0; i < 99; i++) {{ {body} }} }} }}\n"
                                    for n, (region, body, _) in enumerate(cases)) + "}\n")
        program = self.build(source)
        for n, (_, body, message) in enumerate(cases):
            with self.subTest(body), self.assertRaisesRegex(
                    AssertionError, f"unknown.c:{7 + 5 * n}: error: .*{message}"):
                run(program, str(n))


class Generated(Comparison):
    def test_seeds(self):
        for seed in range(*map(int, os.environ.get("SPREAD_SEEDS", "0:4").split(":"))):
            with self.subTest(f"generate.py {seed}"):
                source = self.folder / "generated.c"
                source.write_text(generate(seed))
                self.compare(source, counts=(3 - seed % 2,))


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[5:]])
