"""cli_test.py CLCL: tests `clcl train`, on invented measurements and on real ones."""

import itertools
import json
import os
import pty
import random
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CLCL = sys.argv.pop(1)
COUNTS = """instructions blocks loads stores branches conditional_branches control_instructions
int_operations float_operations logic_operations vector_operations math_functions atomic_operations
barriers""".split()
HEADER = {"version": 1, "cpu": "one", "gpu": "other", "device_memory": 1 << 30}


def job(program, groups, cpu, gpu):
    counts = dict.fromkeys(COUNTS, 1) | {"instructions": 97, "loads": program}
    return {
        "program": f"p{program}", "kernel": f"k{program}", "size": groups, "dimensions": 1,
        "groups": [groups, 1, 1], "local": [64, 1, 1], "work": 10, "input_bytes": 256 * groups,
        "output_bytes": 4, "cpu_ns": [10**9, cpu], "gpu_ns": [1, gpu], "counts": counts,
    }


def pair(first, second, fused, two_queues=1000):
    return {
        "first": [first["kernel"], first["size"]], "second": [second["kernel"], second["size"]],
        "in_turn_ns": [1, 2000], "two_queues_ns": [1, two_queues],
        "fused": [{"mix": mix, "ns": [1, ns]} for mix, ns in zip(([1, 4], [3, 4]), fused)],
    }


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Train(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="clcl train ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.data = self.folder / "data.jsonl"
        self.model = self.folder / "clcl" / "model.json"
        os.environ["XDG_DATA_HOME"] = folder.name

    def train(self, *arguments, status=0):
        result = subprocess.run([CLCL, "train", *arguments], capture_output=True, text=True)
        self.assertEqual(result.returncode != 0, status != 0, result.stderr)
        return result.stdout + result.stderr

    def fit(self, text, status=0):
        self.data.write_text(text)
        return self.train("--from", self.data, "--python", sys.executable, status=status)

    def accuracies(self, report):
        return [float(figure) for figure in re.findall(r"the tree +([\d.]+)%", report)]

    def leaves(self, tree):
        nodes = json.loads(self.model.read_text())[tree]["nodes"]
        return [node for node in nodes if "class" in node]

    def test_learns_a_rule_and_the_runtime_agrees(self):
        sizes = [1 << power for power in range(16)]
        jobs = [job(p, size, 100 * size + p, 20000) for p in range(6) for size in sizes]
        pairs = [
            pair(a, b, [1500, 500] if a["size"] + b["size"] < 200 else [950, 1500])
            for a, b in itertools.combinations(jobs[::3], 2)
            if a["program"] != b["program"] and a["size"] > b["size"]
        ]
        report = self.fit(lines(HEADER, *jobs, *pairs))
        self.assertEqual(self.accuracies(report)[0], 100)
        self.assertIn(f"agree on all 96 jobs and {len(pairs)} pairs", report)
        self.assertRegex(report, r"always gpu +50.0%")
        self.assertIn("The tree beats always gpu", report)
        self.assertIn("Feature importances", report)
        # Beating two queues by a twentieth is within the noise.
        gaining = sum(record["fused"][1]["ns"][1] == 500 for record in pairs)
        self.assertIn(f" {gaining} samples are fuse", report)
        for tree, classes in (("affinity", {"cpu", "gpu"}), ("fusion", {"fuse", "separate"})):
            self.assertEqual({leaf["class"] for leaf in self.leaves(tree)}, classes)

    def test_a_leaf_holds_the_ratio_of_its_costs(self):
        self.fit(lines(HEADER, job(0, 1, 400, 100), job(1, 1, 100, 100)))
        (leaf,) = self.leaves("affinity")
        self.assertEqual(leaf["class"], "gpu")
        self.assertAlmostEqual(leaf["ratio"], 2.5)

    def test_one_long_loss_outweighs_many_short_gains(self):
        # The features cannot tell these kernels apart.
        def like(program, kernel, groups, cpu, gpu):
            return job(0, groups, cpu, gpu) | {"program": program, "kernel": f"{program}{kernel}"}

        kinds = [(1, 50, 100)] * 4 + [(1, 40000, 10000)] + [(64, 50, 100)] * 4
        kinds += [(4096, 300, 100)] * 12
        jobs = [like(p, k, *kind) for p in "abcdef" for k, kind in enumerate(kinds)]
        report = self.fit(lines(HEADER, *jobs))
        self.assertIn("finds 24 of them, and says so wrongly of 0 others", report)
        self.assertEqual([leaf["class"] for leaf in self.leaves("affinity")], ["gpu", "cpu", "gpu"])

    def test_a_leaf_that_rests_on_one_program_gives_the_commonest_answer(self):
        jobs = [
            job(p, size, 50 if size <= 12 else 300, 100) for p in range(6) for size in range(1, 37)
        ]
        jobs += [job(0, size, 50, 100) for size in range(1000, 1012)]
        report = self.fit(lines(HEADER, *jobs))
        self.assertIn("Leaves that do not, and so say gpu: 1.", report)
        self.assertEqual([leaf["class"] for leaf in self.leaves("affinity")], ["cpu", "gpu", "gpu"])

    def test_trees_that_lose_to_the_commonest_answer_give_it(self):
        for usual, rare, answers in ((3, 1, ("gpu", "separate")), (1, 3, ("cpu", "fuse"))):
            times = {f"p{p}": 500 * (rare if p == 2 else usual) for p in range(8)}
            jobs = [job(p, size, times[f"p{p}"], 1000) for p in range(8) for size in range(1, 13)]
            pairs = [
                pair(a, b, [times["p2" if "p2" in (a["program"], b["program"]) else "p0"]] * 2)
                for a, b in itertools.combinations(jobs[::6], 2)
                if a["program"] != b["program"]
            ]
            report = self.fit(lines(HEADER, *jobs, *pairs))
            for tree, answer in zip(("affinity", "fusion"), answers):
                self.assertIn(f"does not beat always {answer}, so every leaf says {answer}", report)
                self.assertEqual({leaf["class"] for leaf in self.leaves(tree)}, {answer})

    def test_knowing_programs_by_heart_earns_nothing(self):
        noise = random.Random(1)
        jobs = [
            job(p, size, (10 if p % 2 else 1000) + noise.randrange(3), 100)
            for p in range(6)
            for size in range(1, 13)
        ]
        self.assertLess(self.accuracies(self.fit(lines(HEADER, *jobs)))[0], 50)

    def test_damaged_measurements_leave_the_old_model(self):
        one, other = job(0, 1, 5, 9), job(1, 1, 5, 9)
        self.assertIn("unfinished last line", self.fit(lines(HEADER, one, other, other)[:-30]))
        old = self.model.read_text()
        for text, cause in (
            (lines(HEADER | {"version": 2}, one), "data.jsonl:1: it has version 2"),
            (lines(HEADER) + "{\n" + lines(one), "data.jsonl:2:"),
            (lines(HEADER, one | {"cpu_ns": [4, 0]}), "positive times"),
            (lines(HEADER, one, pair(one, other, [1, 1])), "data.jsonl:3: the pair has a job"),
            (lines(HEADER, one), "two programs"),
        ):
            self.assertIn(cause, self.fit(text, status=1))
            self.assertEqual(self.model.read_text(), old)

    def test_mistakes_show_before_measuring(self):
        for arguments, cause in (
            (["--programs", "atax,atix"], "no program 'atix'"),
            (["--programs", "atax"], "two programs"),
            (["--devices", "0"], "two devices"),
            (["--seconds", "-1"], "--seconds"),
            (["--measure-only", self.folder / "absent" / "data"], "cannot write"),
            (["-o", self.folder / "absent" / "model"], "cannot write"),
            (["-o", self.folder], "it is a folder"),
            (["--from", self.data], "cannot read"),
        ):
            self.assertIn(cause, self.train(*arguments, status=1))

    def test_measurements_outlive_a_missing_scikit_learn(self):
        bare = self.folder / "bare-python"
        bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
        bare.chmod(0o755)
        output = self.train("--programs", "syrk,3mm", "--python", bare, status=1)
        self.assertIn("python3-sklearn", output)
        self.assertIn("Timing jobs: 100%", output)
        self.assertNotIn("\r", output)
        self.assertNotIn("warning", output)
        self.assertFalse(self.model.exists())
        report = self.train("--from", re.search(r"--from '(.*)'", output)[1])
        self.assertRegex(report, r"agree on all [1-9]\d* jobs and [1-9] pairs")
        self.assertTrue(self.leaves("affinity"))

    def test_a_terminal_gets_a_bar_and_no_time_loses_no_data(self):
        self.data.write_text("older")
        ours, theirs = pty.openpty()
        command = [CLCL, "train", "--measure-only", self.data, "--seconds", "0.001"]
        subprocess.run(command, stderr=theirs)
        os.close(theirs)
        shown = b""
        try:
            while block := os.read(ours, 4096):
                shown += block
        except OSError:
            os.close(ours)
        self.assertRegex(shown.decode(), r"\r\x1b\[KTiming jobs \[[# ]{30}\]")
        self.assertEqual(self.data.read_text(), "older")


if __name__ == "__main__":
    unittest.main()
