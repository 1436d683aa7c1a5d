"""Every tool's --help and --version, and what it says to a misspelt flag or variable."""
import re

from support import BUILD, SOURCE, Case, main, plain_program, run

CLCL = BUILD / "bin/clcl"
COMMANDS = ["devices", "run", "compare", "profile", "train", "register", "unregister"]
EXAMPLES = [BUILD / "bin" / file.parent.name for file in SOURCE.glob("examples/*/CMakeLists.txt")]
PYTHON = [SOURCE / "test/bench/plot", SOURCE / "test/bench/rewrite-time"]
SUGGESTING = [[CLCL], *([CLCL, command] for command in COMMANDS), [BUILD / "bin/clcl-bench"],
              *([SOURCE / script] for script in ["tools/dev", "test/run-on-devices",
                                                 "test/run-remote", "test/compound/run-piglit"])]
BAD_VALUES = dict(CLCL_DEVICES="first", CLCL_DEVICE_MEMORY="12X", CLCL_DEVICE_TYPE="fpga",
                  CLCL_IDENTITY="nobody", CLCL_SPECIALIZE="often",
                  CLCL_FUSE="often", CLCL_IN_PLACE="maybe", CLCL_PROFILE="1", CLCL_QUEUES="-1",
                  CLCL_SCHEDULE="soonest", CLCL_STAGING="2", CLCL_SUMMARY="loud", CLCL_VERIFY="y")


class Usage(Case):
    def test_help_version_and_a_misspelt_flag(self):
        version = run(CLCL, "--version").split()[1]
        for tool in [*SUGGESTING, *([file] for file in EXAMPLES + PYTHON)]:
            with self.subTest(tool):
                self.assertRegex(run(*tool, "--help"), f"(?i)usage: .*{tool[0].name}")
                self.assertEqual(run(*tool, "--version").split()[-1], version)
                operands = ["a", "b"] if tool[0] in PYTHON else []
                complaint = run(*tool, "--verison", *operands, succeeds=False)
                self.assertIn("--verison", complaint)
                if tool in SUGGESTING:
                    self.assertIn("did you mean --version?", complaint)

    def test_mistakes_on_the_command_line(self):
        for words, message in [
                ("", "Subcommands"),
                ("rnu -- true", "unknown command 'rnu'; did you mean run?"),
                ("dev", "did you mean devices?"),
                ("devices all", "unexpected argument 'all'"),
                ("run --shedule=static -- true", "did you mean --schedule?"),
                ("run --device_memory 1G true", "did you mean --device-memory?"),
                ("run --banana -- true", "unknown flag --banana\n"),
                ("run --fuse often -- true", "--fuse: 'often' is not"),
                ("profile --schedule static -- true", "--schedule is a flag of `clcl run`"),
                ("--verify run -- true", "--verify is a flag of `clcl run`")]:
            with self.subTest(words):
                self.assertIn(message, run(CLCL, *words.split(), succeeds=False))
        self.assertIn("did you mean test?", run(SOURCE / "tools/dev", "tset", succeeds=False))

    def test_a_misspelt_variable_is_reported_once(self):
        for command in [[CLCL, "devices"], [CLCL, "run", "true"], [BUILD / "bin/matmul"],
                        [CLCL, "run", plain_program(), "clcl"]]:
            with self.subTest(command):
                output = run(*command, CLCL_SHEDULE="static", CLCL_CACHE="x", CLCL_BANANA="")
                self.assertCountEqual(re.findall(r"(CLCL_\w+) is set.* variable(.*)", output), [
                    ("CLCL_SHEDULE", "; did you mean CLCL_SCHEDULE?"),
                    ("CLCL_CACHE", "; did you mean CLCL_CACHE_DIR?"), ("CLCL_BANANA", "")])

    def test_bad_values_are_errors(self):
        for name, value in BAD_VALUES.items():
            for command in [[CLCL, "run", "true"], [BUILD / "bin/matmul"]]:
                with self.subTest(name):
                    self.assertIn("'first' in the device list" if value == "first" else name,
                                  run(*command, succeeds=False, **{name: value}))

    def test_bad_paths_are_named(self):
        for name in ["CLCL_CACHE_DIR", "CLCL_MODEL", "CLCL_REPORT", "CLCL_REWRITER", "CLCL_TRACE"]:
            with self.subTest(name):
                variables = {name: "/dev/null/x"}
                self.assertIn("/dev/null", run(CLCL, "run", "true", **variables,
                                               succeeds=name not in ("CLCL_REPORT", "CLCL_TRACE")))
                if name not in ("CLCL_MODEL", "CLCL_REWRITER"):  # These wait until they are needed.
                    self.assertIn("/dev/null", run(BUILD / "bin/matmul", **variables))


if __name__ == "__main__":
    main()
