"""What the tests here share. Each is run as: NAME_test.py CMAKE BUILD_DIR [UNITTEST_FLAG...]"""
import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CMAKE, BUILD = sys.argv[1], Path(sys.argv[2]).resolve()
SOURCE = Path(__file__).resolve().parents[2]
RELEASED = SOURCE / "test/released"
# Another user must be able to reach it.
_temporary = Path(tempfile.gettempdir()).resolve()
_open = all(folder.stat().st_mode & 0o001 for folder in [_temporary, *_temporary.parents])
_scratch = tempfile.TemporaryDirectory(prefix="clcl package ", dir=_temporary if _open else "/tmp")
SCRATCH = Path(_scratch.name)
SCRATCH.chmod(0o755)

# A C file with a spread loop, which prints 24.
SPREAD = """#include <stddef.h>
#include <stdio.h>
int main(void) {
  int a[9];
#pragma omp target spread
  for (int i = 0; i < 9; i++) a[i] = 3 * i;
  printf("%d", a[8]);
}
"""


def run(*command, succeeds=True, user=None, **variables):
    """Returns both output streams. A variable that is None is removed."""
    environment = {name: str(value) for name, value in {**os.environ, **variables}.items()
                   if value is not None}
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True,
                            stderr=subprocess.STDOUT, errors="replace", cwd=SCRATCH, user=user,
                            group=user, extra_groups=user and [])
    if (result.returncode == 0) != succeeds:
        raise AssertionError(f"{command} exited with {result.returncode}:\n{result.stdout}")
    return result.stdout


def new_folder(name):
    folder = Path(tempfile.mkdtemp(prefix=f"{name} ", dir=SCRATCH))
    folder.chmod(0o755)
    return folder


def install(build=BUILD):
    """A prefix that has been moved since it was installed."""
    folder = new_folder("prefix")
    run(CMAKE, "--install", build, "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved")


def plain_program():
    if not (SCRATCH / "plain").exists():
        run("cc", Path(__file__).with_name("plain.c"), "-lOpenCL", "-o", SCRATCH / "plain")
        (SCRATCH / "plain").chmod(0o755)
    return SCRATCH / "plain"


def compile_with_clcl(prefix, text, before=(), after=()):
    """A C program, with these flags around those that pkg-config gives for clcl."""
    source = new_folder("program") / "main.c"
    source.write_text(text)
    folder = next(prefix.rglob("clcl.pc")).parent
    flags = run("pkg-config", "--cflags", "--libs", "clcl", PKG_CONFIG_PATH=str(folder))
    run("cc", "-std=c99", "-pedantic-errors", source, *before, *shlex.split(flags), *after,
        f"-Wl,-rpath,{folder.parent}", "-o", source.with_suffix(""))
    return source.with_suffix("")


def run_as_stranger(*command, **variables):
    """Runs as a user who is not root and has no home, and returns the output and the report."""
    own = SCRATCH / "stranger"
    own.mkdir(exist_ok=True)
    own.chmod(0o777)
    (own / "report.json").unlink(missing_ok=True)
    settings = dict(HOME=None, XDG_CACHE_HOME=None, XDG_DATA_HOME=None, CLCL_CACHE_DIR=None,
                    PATH="/usr/bin:/bin", TMPDIR=own, POCL_CACHE_DIR=own, CLCL_SCHEDULE="static",
                    CLCL_REPORT=own / "report.json", OCL_ICD_VENDORS=vendors_folder())
    output = run(*command, user=None if os.geteuid() else 65534, **{**settings, **variables})
    return output, json.loads((own / "report.json").read_text())


def vendors_folder():
    """A new folder that anybody can read, with the test's real drivers."""
    folder = new_folder("vendors")
    for file in Path(os.environ["OCL_ICD_VENDORS"]).glob("*.icd"):
        (folder / file.name).write_text(file.read_text())
    return folder


class Case(unittest.TestCase):
    def assert_splits(self, *command, **variables):
        output, report = run_as_stranger(*command, **variables)
        [kernel] = report["kernels"]
        self.assertEqual(kernel["split_launches"], kernel["launches"], output)
        self.assertEqual([groups > 0 for groups in kernel["groups"]], [True, True], output)
        self.assertNotIn("clcl: warning", output)
        return output

    def assert_main_jobs_run(self, prefix):
        """`clcl run`, and a project with add_balanced_kernel."""
        self.assert_splits(prefix / "bin/clcl", "run", "--", plain_program(), "clcl")
        build = new_folder("matmul")
        run(CMAKE, "-S", prefix / "share/doc/clcl/examples/matmul", "-B", build, "-GNinja",
            f"-DCMAKE_PREFIX_PATH={prefix}")
        run(CMAKE, "--build", build)
        self.assertIn("correct", self.assert_splits(build / "matmul", HOME="/"))


def main():
    os.umask(0o022)
    with _scratch:
        unittest.main(module="__main__", argv=[sys.argv[0], *sys.argv[3:]])
