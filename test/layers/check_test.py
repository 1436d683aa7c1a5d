"""Breaks each rule in a small tree, and expects check.py to say so."""
import subprocess
import tempfile
import unittest
from pathlib import Path

import check

TABLE = "lib/low: Fmt\nlib/high: lib/low Llvm\nruntime/include: OpenCl\n"
PAGE = "# A\n\n## Layers\n\n| `lib/low`, `lib/high` | a |\n| `runtime/include` | b |\n"


class Rules(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="clcl layers ")
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)
        for name in check.TOP_LEVEL:
            self.write(name if "." in name else f"{name}/notes", "")
        self.write(check.TABLE, TABLE)
        self.write(check.PAGE, PAGE)
        self.write("lib/low/a.hpp", "#include <fmt/core.h>\n#include <sys/stat.h>\n")
        self.write("lib/high/b.hpp", '#include "low/a.hpp"\n#include <llvm/IR/Value.h>\n')
        self.write("runtime/include/clcl/c.h", "#include <CL/cl.h>\n#include <stddef.h>\n"
                   "void clcl_open(void); /* Not clcl_helper. */\n")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def library(self, name, code, *flags):
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", self.root / "lib" / name,
                        *flags], input=code, text=True, check=True)

    def test_each_fault_in_the_sources(self):
        self.assertEqual(check.source_faults(self.root), [])
        for name, text, message in [
                ("lib/low/x.cpp", '\n#include "high/b.hpp"', "x.cpp:2: lib/low may not use lib/hi"),
                ("lib/low/x.cpp", ' # include "../high/b.hpp"', "may not use lib/high"),
                ("lib/low/x.cpp", '#include "../../test/notes"', "may not use test/notes"),
                ("lib/low/x.cpp", "#include <llvm/ADT/Twine.h>", "may not use Llvm"),
                ("lib/high/x.cpp", "#include <CL/cl.h>", "may not use OpenCl"),
                ("lib/high/x.cpp", "#include <boost/any.hpp>", "may not use boost"),
                ("runtime/include/clcl/x.h", "#include <fmt/core.h>", "may not use Fmt"),
                ("runtime/include/clcl/x.h", "#include <unistd.h>", "the system's headers"),
                ("lib/new/x.cpp", "", "in no layer"),
                ("TODO", "", "is not of the top level"),
                (check.TABLE, TABLE.replace("Fmt", "Fmt lib/high"), "not on earlier lines"),
                (check.PAGE, PAGE.replace(", `lib/high`", ""), "lib/high is not described"),
                (check.PAGE, PAGE + "| `lib/gone` | c |\n", "lib/gone is not a layer")]:
            with self.subTest(message):
                self.setUp()
                self.write(name, text)
                [fault] = check.source_faults(self.root)
                self.assertIn(message, fault)

    def test_a_subfolder_can_be_a_layer(self):
        self.write(check.TABLE, "lib/low/base:\n" + TABLE)
        self.write("lib/low/base/x.hpp", '#include "low/a.hpp"')
        self.write("lib/high/y.hpp", '#include "low/base/x.hpp"')
        [fault] = check.source_faults(self.root)
        self.assertIn("lib/low/base may not use lib/low", fault)

    def test_each_fault_in_a_build(self):
        self.library("libLLVM.so", "")
        self.library("libclcl.so", "void clcl_open(void) {}")
        self.library("libclcl-icd.so", "void clGetExtensionFunctionAddress(void) {}")
        self.assertEqual(check.build_faults(self.root, self.root), [])
        self.library("libclcl.so", "void clcl_helper(void) {}")
        self.library("libclcl-icd.so", 'const char *name = "clIcdGetPlatformIDsKHR";',
                     "-Wl,--no-as-needed", f"-L{self.root}/lib", "-lLLVM")
        self.assertEqual(check.build_faults(self.root, self.root), [
            "libclcl-icd.so: it loads OpenCL drivers and links LLVM",
            "libclcl.so: it exports clcl_helper", "libclcl-icd.so: it exports name"])


if __name__ == "__main__":
    unittest.main()
