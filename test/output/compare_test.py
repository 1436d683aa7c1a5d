"""`clcl compare`, mostly on shell scripts, which can tell the sides apart by CLCL_DRIVERS.

usage: compare_test.py CLCL CLIENT [UNITTEST_FLAG...]
"""
import json
import os
import pty
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CLCL, CLIENT = (str(Path(path).absolute()) for path in sys.argv[1:3])
SIDE = 'side=plain; [ -z "$CLCL_DRIVERS" ] || side=clcl; '


class Compare(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="clcl compare ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "tmp").mkdir()
        self.environment = dict(os.environ, TMPDIR=str(self.folder / "tmp"),
                                CLCL_CACHE_DIR=str(self.folder / "own cache"),
                                POCL_CACHE_DIR=str(self.folder / "own cache"))

    def tearDown(self):
        self.assertEqual(os.listdir(self.folder / "tmp"), [])
        self.assertFalse((self.folder / "own cache").exists())

    def start(self, *words, **options):
        options = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                       stderr=subprocess.PIPE) | options
        return subprocess.Popen([CLCL, *words], cwd=self.folder, env=self.environment, **options)

    def clcl(self, *words, status=0, given=None, **options):
        with self.start(*words, **options) as process:
            self.out, self.err = (text.decode() for text in process.communicate(given, timeout=300))
        self.assertEqual(process.returncode, status, self.out + self.err)

    def compare(self, script, *flags, runs=1, launcher=(), **options):
        self.clcl(*launcher, "compare", f"--runs={runs}", "--json", "out.json", *flags, "--",
                  "sh", "-c", SIDE + script, CLIENT, **options)
        return json.loads(self.read("out.json"))

    def read(self, name):
        return (self.folder / name).read_text()

    def test_a_real_program(self):
        self.environment["CLCL_SPECIALIZE"] = "never"
        results = self.compare('"$0" launch', "--schedule", "static", "--verify",
                               "--report", "report.json", "--trace", "trace.html")
        self.assertEqual((results["version"], results["same_output"], results["same_status"],
                          results["plain_uses_clcl"], results["mismatches"]),
                         (1, True, True, False, 0))
        self.assertEqual([results["plain_seconds"]], results["warm"]["plain"]["seconds"])
        self.assertEqual([results["clcl_seconds"]], results["warm"]["clcl"]["seconds"])
        [kernel] = results["warm"]["report"]["kernels"]
        self.assertEqual((kernel["groups"], kernel["verified_launches"]), ([8, 8], 0))
        self.assertEqual([name for name, gain in results["gains"].items() if gain],
                         ["splitting", "rest"])
        self.assertRegex(self.out, r"splitting +(saved|cost) .*1 of 1 launch split")
        self.assertRegex(self.out, r"specialising +not used")
        self.assertIn("Verification: 1 launch agreed", self.out)
        self.assertEqual(json.loads(self.read("report.json"))["kernels"][0]["verified_launches"], 1)
        self.assertRegex(self.read("trace.html"), r'(?s)^<!DOCTYPE html>.*"name":"ramp"')

    def test_obstacles_have_their_lines(self):
        results = self.compare('[ $side = plain ] || "$0" refused queue >/dev/null')
        self.assertRegex(self.out, r"kernel ramp, .*\n +the result of an atomic .* at <source>:2\n")
        self.assertIn("refused a device: clGetDeviceIDs", self.out)
        self.assertIn("<source>:2", results["obstacles"][0]["reason"])

    def test_runs_take_turns_and_only_cold_ones_have_empty_caches(self):
        results = self.compare("""state=cold; [ -e "$POCL_CACHE_DIR/x" ] && state=warm
            touch "$POCL_CACHE_DIR/x"; echo $side $state $CLCL_SCHEDULE >>log""",
                               "--schedule", "guided", runs=4)
        log = self.read("log").splitlines()
        self.assertEqual([set(log[i:i + 2]) for i in range(0, len(log), 2)],
                         [{"plain cold", "clcl cold guided"}] * 3
                         + [{"plain warm", "clcl warm guided"}] * 4)
        self.assertEqual([line.split()[0] for line in log[:4]], ["plain", "clcl", "clcl", "plain"])
        self.assertRegex(self.err, r"^clcl: the program will run several times \(14 to ")
        self.assertRegex(self.err, r"Comparing: 50%\n(.*\n)*Comparing: 100%\n$")
        self.assertNotRegex(self.err, "[\r\033]")
        self.assertEqual(len(results["warm"]["clcl"]["seconds"]), 4)
        self.assertIn("does not use OpenCL", self.out)

    def test_runs_that_still_compile_are_shown_apart(self):
        script = 'cd "$POCL_CACHE_DIR"; head -c 5000 /dev/zero >>x; truncate -s "<%d" x'
        for limit, settling in [(5000, 0), (10000, 1), (99999, 2)]:
            results = self.compare(script % limit)
            self.assertEqual(len(results["settling_seconds"]), settling)
            self.assertEqual(len(results["warm"]["clcl"]["seconds"]), 1)
        self.assertIn("clcl went on compiling for 2 runs", self.out)

    def test_a_terminal_gets_a_bar_and_is_not_read(self):
        ours, theirs = pty.openpty()
        with self.start("compare", "--runs=1", "cat", stdin=theirs, stderr=theirs) as process:
            self.assertEqual(process.wait(timeout=60), 0)
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            self.assertRegex(terminal.read(4096).decode(),
                             r"(?s)read the terminal.*\r.*Comparing \[#+ +\] +\d+% clcl, cold")

    def test_plain_is_plain_wherever_clcl_is(self):
        script = 'clinfo --list | grep Platform | sed "s/.*: /$side /" >>log'
        vendors = self.folder / "vendors"
        vendors.mkdir()
        for file in Path(os.environ["OCL_ICD_VENDORS"]).glob("*.icd"):
            (vendors / file.name).write_text(file.read_text())
        # The enclosing `clcl profile` loads PoCL itself, which makes its cache.
        self.environment.update(OCL_ICD_VENDORS=str(vendors), POCL_CACHE_DIR=str(vendors / "cache"))
        self.clcl("register")
        for launcher in [(), ("run", "--report", "outer.json", CLCL), ("profile", CLCL)]:
            (self.folder / "log").unlink(missing_ok=True)
            self.compare(script, launcher=launcher)
            self.assertEqual(sorted(self.read("log").splitlines()),
                             ["clcl clcl"] * 2 + ["plain Portable Computing Language"] * 2)

    def test_it_notices_clcl_in_the_plain_runs(self):
        self.assertTrue(self.compare('touch "$CLCL_CACHE_DIR/timings"')["plain_uses_clcl"])

    def test_every_run_reads_the_same_input(self):
        data = bytes(range(256)) * 4096
        (self.folder / "input").write_bytes(b"skipped" + data)
        (self.folder / "expected").write_bytes(data)
        with (self.folder / "input").open("rb", buffering=0) as file:
            file.seek(7)
            self.compare("cmp - expected", stdin=file)
        self.compare("cmp - expected", stdin=subprocess.PIPE, given=data)

    def test_input_that_never_ends_holds_nothing_up(self):
        reading, writing = os.pipe()
        os.write(writing, b"one\n")
        self.compare('read line; [ "$line" = one ]', stdin=reading)
        os.close(reading)
        os.close(writing)
        with open("/dev/urandom", "rb") as endless:
            self.assertTrue(self.compare("head -c 3000000", stdin=endless)["same_output"])

    def test_differences_of_output(self):
        results = self.compare(r"echo same; echo $$; printf 'sum \0\033[2J\377 %s\n' $side")
        self.assertEqual((results["same_output"], results["varying_lines"],
                          results["differing_lines"]), (False, 1, 1))
        self.assertIn("line 3\n    plain: sum ??[2J? plain\n    clcl:  sum ??[2J? clcl\n", self.out)
        self.assertEqual(self.compare("echo same; echo $$")["differing_lines"], 0)
        self.assertIn("own varies from run to run, in 1 line", self.out)
        self.compare("if [ $side = plain ]; then seq 3; else seq 3 | tac; fi")
        self.assertIn("DIFFERS in 2 lines, but only by their order", self.out)
        self.compare("seq 200000; [ $side = plain ] || printf more")
        self.assertIn("line 200001\n    plain: (no such line)\n    clcl:  more (no line", self.out)

    def test_failures(self):
        self.assertTrue(self.compare("echo no data >&2; exit 127", status=1)["same_status"])
        self.assertRegex(self.out, r"(?s)the same, 127\n.*\n    no data\n.*fails without clcl too")
        results = self.compare("[ $side = plain ] || kill -KILL $$", status=1)
        self.assertEqual((results["same_status"], results["verdict"]), (False, "unknown"))
        self.assertIn("clcl:  killed by signal 9", self.out)

    def test_it_waits_for_the_output_of_a_child_that_is_left_behind(self):
        results = self.compare("(sleep 0.2; echo $side) &")
        self.assertEqual((results["left_processes"], results["same_output"]), (True, False))

    def test_mistakes_show_before_any_run_and_lose_nothing(self):
        (self.folder / "out.json").write_text("earlier")
        for flags, status, cause in [
                ("--runs 0", 2, "from 1 to"), ("--runs -1", 2, "from 1 to"),
                ("--runs many", 2, "'many'"), ("--json no/out.json", 1, "No such file"),
                ("--json tmp", 1, "Is a directory"), ("--trace no/t.html", 1, "no/t.html"),
                ("--json out.json --report out.json", 1, "cannot both"),
                ("--json out.json --devices 9", 1, "no device 9"), ("--fuse x", 1, "--fuse: 'x'")]:
            self.clcl("compare", *flags.split(), "--", "touch", "ran", status=status)
            self.assertIn(cause, self.err)
            self.assertFalse((self.folder / "ran").exists())
        for program, status in [("./missing", 127), ("./out.json", 126)]:
            self.clcl("compare", "--json", "out.json", "--", program, status=status)
            self.assertIn(f"cannot run {program}", self.err)
        self.assertEqual(self.read("out.json"), "earlier")

    def test_json_on_standard_output_stands_alone(self):
        self.clcl("compare", "-q", "--runs=1", "--json", "-", "--", "echo", '"hello"')
        self.assertEqual(json.loads(self.out)["command"], ["echo", '"hello"'])
        self.assertIn("Verdict", self.err)
        self.assertNotIn("Comparing", self.err)

    def test_an_interruption_ends_the_program_and_gives_the_runs_so_far(self):
        os.mkfifo(self.folder / "started")
        script = 'echo >>log; [ $(wc -l <log) -lt 7 ] || { echo $$ >started; exec sleep 100; }'
        with self.start("compare", "--runs=2", "--json", "out.json", "--", "sh", "-c", script,
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
            program = int(self.read("started"))
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertRaises(ProcessLookupError, os.kill, program, 0)
        self.assertIn(b"interrupted", err)
        self.assertIn(b"warm, 1 run", out)
        self.assertFalse((self.folder / "out.json").exists())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
