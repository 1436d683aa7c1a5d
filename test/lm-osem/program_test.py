"""Runs the lm-osem example as a user would.

usage: program_test.py LM_OSEM [UNITTEST_FLAG...]
"""
import os
import pty
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv[1]
TINY = ["--size", "3x1x2", "--events", "5", "--subsets", "5"]


class Program(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="lm osem ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *arguments, status=0, stderr=subprocess.PIPE, **variables):
        result = subprocess.run([PROGRAM, *arguments], env={**os.environ, **variables}, text=True,
                                cwd=self.folder, stdout=subprocess.PIPE, stderr=stderr)
        self.assertEqual(result.returncode, status, f"{result.stdout}{result.stderr}")
        return result

    def shares_in_check(self, **variables):
        output = self.run_program("--check", **variables).stdout
        self.assertIn("correct", output)
        return [float(share) for share in re.findall(r"([\d.]+)% of the events", output)]

    def test_check_on_one_device(self):
        self.assertEqual(self.shares_in_check(CLCL_DEVICES="0"), [100])

    def test_check_shares_the_events_among_three_devices(self):
        shares = self.shares_in_check(CLCL_SCHEDULE="static")
        self.assertEqual(len(shares), 3)
        self.assertGreater(min(shares), 30)

    def test_check_shares_the_events_by_default(self):
        self.assertLess(max(self.shares_in_check(CLCL_DEVICES="0,1")), 100)

    def test_the_picture_shows_the_phantom_and_the_progress_is_plain(self):
        result = self.run_program("--size=24x20x4", "--events", "100000", "--output", "a b.pgm")
        self.assertIn("100%: 8 of 8 subsets\n", result.stderr)
        self.assertNotIn("#", result.stderr)
        self.assertEqual(os.listdir(self.folder), ["a b.pgm"])
        *header, pixels = (self.folder / "a b.pgm").read_bytes().split(b"\n", 3)
        self.assertEqual((header, len(pixels)), ([b"P5", b"24 20", b"255"], 24 * 20))
        hot, body, cold, air = (pixels[y * 24 + x] for x, y in [(6, 8), (7, 13), (17, 10), (0, 0)])
        self.assertTrue(hot > 2 * body > 4 * cold >= 4 * air, (hot, body, cold, air))

    def test_a_terminal_gets_a_bar(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.run_program(*TINY, stderr=terminal)
        self.assertRegex(os.read(screen, 4096), rb"\r\[\.+\] 0 of 10 subsets")

    def test_help(self):
        self.assertIn("--iterations N", self.run_program("--help").stdout)

    def test_mistakes_are_named_and_leave_the_old_picture(self):
        picture = self.folder / "lm-osem.pgm"
        picture.write_text("old")
        sizes = ["151x150x280", "1x1x281", "151", "0", "4x4", "4x4x", "4x4x4x4", "-4", "4.5"]
        for arguments, status, message in [
                *((["--size", size], 2, f"150x150x280, not '{size}'") for size in sizes),
                (["--events", "9" * 30], 2, "--events must be a whole number"),
                (["--iterations", "0"], 2, "--iterations must be a whole number"),
                (["--events", "3"], 2, "at least the number of subsets"),
                (["--subsets"], 2, "--subsets needs a value"),
                (["--output", "--check"], 2, "--output needs a value"),
                (["--fast"], 2, "unknown option '--fast'"),
                (["--check", "--seed", "2"], 2, "takes no other option"),
                (["--output", "absent/a.pgm"], 1, "cannot write absent/a.pgm"),
                (["--output", "."], 1, "cannot write .")]:
            with self.subTest(arguments):
                result = self.run_program(*arguments, status=status)
                self.assertIn(message, result.stderr)
                self.assertEqual(result.stdout, "")
        self.assertEqual(picture.read_text(), "old")


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
