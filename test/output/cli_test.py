"""The summary, the report and the traces of real runs on two devices.

usage: cli_test.py CLCL CLIENT [UNITTEST_FLAG...]
"""
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CLCL, CLIENT = sys.argv[1:3]
RUN = ["run", "--schedule", "static"]


class Outputs(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="clcl outputs ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.report = self.folder / "report.json"
        self.trace = self.folder / "trace.json"
        self.files = ["--report", self.report, "--trace", self.trace]

    def clcl(self, *words, status=0, stdout=subprocess.PIPE):
        result = subprocess.run([CLCL, *words], stdout=stdout, stderr=subprocess.PIPE, text=True,
                                timeout=120)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr

    def kernel(self):
        [kernel] = json.loads(self.report.read_text())["kernels"]
        return kernel

    def slices(self, category):
        events = json.loads(self.trace.read_text())["traceEvents"]
        return [event for event in events if event.get("cat") == category]

    def test_a_split_launch_shows_everywhere(self):
        summary = self.clcl(*RUN, *self.files, "--verify", "--", CLIENT, "launch")
        self.assertRegex(summary, r"ramp +1 of 1 +50% +50% +[\d.]+ [mun]?s .* slice")
        self.assertIn("1 split launch agreed", summary)
        self.assertEqual(self.kernel()["groups"], [8, 8])
        self.assertEqual(len({chunk["pid"] for chunk in self.slices("kernel")}), 2)
        self.assertEqual([command["name"] for command in self.slices("command")], ["ramp", "read"])
        self.assertEqual([stage["name"] for stage in self.slices("stage")],
                         ["queued", "submitted", "run", "callback"] * 2)

    def test_a_profile_shows_the_programs_own_device(self):
        page = self.folder / "trace.html"
        summary = self.clcl("profile", "--trace", page, "--", CLIENT, "launch")
        self.assertRegex(summary, r"dev 1: .*\n.*\n  ramp +1 +100%")
        self.assertNotIn("split", summary)
        self.assertRegex(page.read_text(), r'(?s)^<!DOCTYPE html>.*"name":"ramp"')

    def test_silence(self):
        self.assertNotIn("clcl", self.clcl(*RUN, "--quiet", "--", CLIENT, "launch"))
        self.assertNotIn("clcl", self.clcl(*RUN, "--quiet", "--", CLIENT, "idle", "refused"))

    def test_the_summary_leads_with_times(self):
        summary = self.clcl(*RUN, *self.files, "--", CLIENT, "launch")
        time = r"[\d.]+ [mun]?s"
        self.assertRegex(summary,
                         f"^clcl: {time} in kernels, {time} in transfers, {time} in builds\n")
        report = json.loads(self.report.read_text())
        self.assertGreater(min(report["transfer_ns"], report["build_ns"]), 0)
        # Whatever the devices compiled or fetched first, only their chunks count as kernels.
        longest = max(chunk["dur"] for chunk in self.slices("kernel"))
        self.assertAlmostEqual(report["kernel_ns"] / 1000, longest, delta=1)

    def test_a_program_that_launches_nothing_is_told_so(self):
        for step, message in [("look", "made no context"), ("idle", "built nothing")]:
            for command in [RUN, ["profile"]]:
                self.assertRegex(self.clcl(*command, "--", CLIENT, step, "fork"),
                                 f"^clcl: no kernel was launched: .*{message}\n$")

    def test_refusals_are_named_and_add_up(self):
        summary = self.clcl(*RUN, *self.files, "--", "sh", "-c",
                            '"$0" refused fork; "$0" bad refused launch', CLIENT)
        self.assertEqual(summary.count(
            "refused a device: clGetDeviceIDs returned CL_DEVICE_NOT_FOUND, 2 times\n"), 2)
        self.assertIn("refused a call: clCreateBuffer returned CL_INVALID_BUFFER_SIZE\n", summary)
        self.assertEqual({refusal["call"]: refusal["count"]
                          for refusal in json.loads(self.report.read_text())["refusals"]},
                         {"clGetDeviceIDs": 4, "clCreateSubDevices": 2, "clCreateBuffer": 1})

    def test_contexts_forks_and_static_destructors_make_one_summary(self):
        summary = self.clcl(*RUN, *self.files, "--", CLIENT, "launch", "fork", "launch", "late")
        self.assertEqual(summary.count("clcl:"), 1, summary)
        self.assertIn("4 launches of 1 kernel, 4 split", summary)
        self.assertEqual(self.kernel()["launches"], 4)
        self.assertEqual(len(self.slices("kernel")), 8)

    def test_processes_add_up_and_a_run_starts_afresh(self):
        script = '"$0" launch & "$0" launch launch; wait; "$0" idle'
        self.clcl(*RUN, *self.files, "--", "sh", "-c", script, CLIENT)
        self.assertEqual(self.kernel()["groups"], [24, 24])
        self.assertEqual(len(self.slices("kernel")), 6)
        self.clcl(*RUN, *self.files, "--", "true")
        self.assertEqual(json.loads(self.report.read_text())["kernels"], [])
        self.assertEqual(self.slices("kernel"), [])

    def test_a_bad_path_stops_the_run_and_loses_nothing(self):
        self.report.write_text("earlier")
        for trace, cause in [(self.folder / "no/t.html", "No such file"),
                             (self.folder, "Is a directory"), (self.report, "cannot both")]:
            error = self.clcl(*RUN, "--report", self.report, "--trace", trace, "--", "true",
                              status=1)
            self.assertIn(cause, error)
            self.assertIn(str(trace), error)
            self.assertEqual(self.report.read_text(), "earlier")

    def test_redirected_standard_output_gets_one_report_after_the_programs_output(self):
        with self.report.open("w") as file:
            self.clcl(*RUN, "--report", "/dev/stdout", "--", CLIENT, "launch", "launch",
                      stdout=file)
        *printed, report = self.report.read_text().split("\n", 2)
        self.assertEqual(printed, ["last 1023"] * 2)
        self.assertEqual(json.loads(report)["kernels"][0]["launches"], 2)

    def test_a_pipe_gets_one_trace(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        with self.trace.open("w") as file, subprocess.Popen(["cat", pipe], stdout=file) as reader:
            try:
                self.clcl(*RUN, "--trace", pipe, "--", CLIENT, "launch", "launch")
                reader.wait(timeout=10)
            finally:
                reader.kill()
        self.assertEqual(len(self.slices("kernel")), 4)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:])
