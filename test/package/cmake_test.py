"""Installs a build, moves the prefix, and uses it as another project would."""
import json
import shutil
import unittest

from support import CMAKE, RELEASED, SOURCE, compile_with_clcl, install, main, new_folder, run

EXAMPLES = SOURCE / "examples"
PREFIX = install()

FILL = "kernel void fill(global int *out) { out[get_global_id(0)] = %s; }\n"

# Prints what the kernel `fill` of a source stores. It is both C and C++.
PRINT_VALUE = r"""
#include <clcl/clcl.h>
#include <stdio.h>
static int print_value(const ClclSource *source) {
  ClclContext *context;
  ClclKernel *kernel;
  ClclArgument out = {NULL, NULL, 0};
  const ClclRange range = {1, {2}, {1}, {0}};
  int values[2];
  if (clcl_create_context("0", &context) ||
      clcl_create_kernel(context, source, NULL, "fill", &kernel) ||
      clcl_create_buffer(context, sizeof values, NULL, &out.buffer) ||
      clcl_run_kernel(kernel, &range, &out, 1, NULL) ||
      clcl_read_buffer(out.buffer, 0, sizeof values, values))
    return fputs(clcl_last_error(), stderr), 1;
  return printf("%d\n", values[1]), 0;
}
"""


class Package(unittest.TestCase):
    def setUp(self):
        self.source = new_folder("my project")
        self.build = self.source / "build"

    def write(self, name, text):
        (self.source / name).parent.mkdir(exist_ok=True)
        (self.source / name).write_text(text, "latin-1")

    def project(self, language, commands):
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.16)\n"
                   f"project(user {language})\nfind_package(clcl 0.1 REQUIRED)\n{commands}\n")

    def configure(self, *flags, source=None, succeeds=True):
        return run(CMAKE, "-S", source or self.source, "-B", self.build, "-GNinja",
                   f"-DCMAKE_PREFIX_PATH={PREFIX}", *flags, succeeds=succeeds)

    def compile(self, succeeds=True):
        return run(CMAKE, "--build", self.build, succeeds=succeeds)

    def test_examples_build_alone_and_embedded_kernels_need_no_rewriter(self):
        examples = [file.parent for folder in (EXAMPLES, RELEASED / "examples")
                    for file in folder.glob("*/CMakeLists.txt")]
        self.assertTrue(examples)
        rewriter = PREFIX / "bin/clcl-rewrite"
        for example in examples:
            with self.subTest(example.name):
                self.build = new_folder(example.name)
                self.configure("-DCMAKE_UNITY_BUILD=ON", source=example)
                self.compile()
                if example.name == "lm-osem":  # It embeds no kernels, and has tests of its own.
                    continue
                hidden = rewriter.rename(self.source / "hidden")
                try:
                    output = run(self.build / example.name, CLCL_CACHE_DIR=str(self.source),
                                 CLCL_REWRITER=str(rewriter), CLCL_SCHEDULE="static",
                                 CLCL_REPORT=self.build / "report.json")
                finally:
                    hidden.rename(rewriter)
                self.assertIn("correct", output)
                [kernel] = json.loads((self.build / "report.json").read_text())["kernels"]
                self.assertGreater(kernel["split_launches"], 0)

    def test_pkg_config_and_the_installed_rewriter_at_run_time(self):
        program = compile_with_clcl(
            PREFIX, PRINT_VALUE + 'int main(void) { ClclSource source = {"%s", NULL};'
            "return print_value(&source); }\n" % (FILL % 42).strip())
        self.assertEqual(run(program, CLCL_CACHE_DIR=str(self.source)), "42\n")

    def test_the_library_needs_no_llvm(self):
        library = next(PREFIX.rglob("libclcl.so"))
        self.assertNotRegex(run("ldd", library), "libLLVM|libclang|libOpenCL|not found")
        self.assertIn("basic", run(PREFIX / "bin/clcl", "devices"))

    def test_a_prefix_that_is_found_through_a_link_to_its_lib_folder(self):
        (self.source / "lib").symlink_to(PREFIX / "lib")
        self.write("main.c", "")
        self.project("C", "add_executable(main main.c)\ntarget_link_libraries(main clcl::clcl)")
        self.configure(f"-DCMAKE_PREFIX_PATH={self.source}")

    def test_rebuilds_when_an_included_file_changes(self):
        self.project("C", "add_executable(main main.c)\ntarget_link_libraries(main m)\n"
                     'add_balanced_kernel(main SOURCES fill.cl INCLUDE_DIRECTORIES "my headers")')
        self.write("main.c", PRINT_VALUE + '#include "fill.clcl.h"\n'
                   "int main(void) { return print_value(&fill_cl); }\n")
        self.write("fill.cl", "#include <value.h>\n" + FILL % "VALUE")
        for generator in ["Ninja", *(["Unix Makefiles"] if shutil.which("make") else [])]:
            self.build = self.source / generator
            self.write("my headers/value.h", "#define VALUE 1\n")
            self.configure("-G", generator)
            self.assertIn("Rewriting", self.compile())
            self.assertNotIn("Rewriting", self.compile())
            self.write("my headers/value.h", "#define VALUE oops\n")
            self.assertIn("undeclared identifier 'oops'", self.compile(succeeds=False))
            self.write("my headers/value.h", "#define VALUE 2\n")
            self.compile()
            self.assertEqual(run(self.build / "main"), "2\n")

    def test_several_calls_targets_and_directories_with_awkward_text(self):
        self.project("CXX", """
            add_subdirectory(library)
            add_balanced_kernel(other SOURCES fill.cl DEFINES "$<1:A=3;B=4>" "$<0:A=0>")
            add_executable(main main.cpp)
            target_link_libraries(main PRIVATE other)
            add_balanced_kernel(main SOURCES fill.cl DEFINES "A=(2 > 1)" OPTIONS -D B=1)
            add_balanced_kernel(main SOURCES "2d odd-name.v1.cl" OPTIONS -cl-std=CL1.2)""")
        self.write("library/CMakeLists.txt", "add_library(other STATIC other.cpp)\n")
        self.write("library/other.cpp", '#include "fill.clcl.h"\n'
                   "const ClclSource *other() { return &fill_cl; }\n")
        self.write("main.cpp", PRINT_VALUE + """
            #include "fill.clcl.h"
            #include "2d odd-name.v1.clcl.h"
            const ClclSource *other();
            int main() {
              return print_value(&fill_cl) + print_value(other()) +
                     print_value(&_2d_odd_name_v1_cl);
            }\n""")
        self.write("fill.cl", FILL % "A + B")
        self.write("2d odd-name.v1.cl", 'constant char text[] = "\\");${x}@y@\\\\ \xc3\xa9 */";\n'
                   "// caf\xe9\n" + FILL % "sizeof text")
        self.configure()
        self.compile()
        self.assertEqual(run(self.build / "main").split(), ["2", "7", "18"])

    def test_pairs_that_were_fused_at_build_time_need_no_rewriter(self):
        self.project("CXX", """
            add_executable(main main.cpp)
            target_compile_features(main PRIVATE cxx_std_20)
            add_balanced_kernel(main SOURCES one.cl DEFINES VALUE=1)
            add_balanced_kernel(main SOURCES "my two.cl" DEFINES VALUE=2
              FUSE one.cl:fill "my two.cl:fill" "my two.cl:fill" "my two.cl:fill")""")
        self.write("one.cl", FILL % "VALUE")
        self.write("my two.cl", FILL % "VALUE")
        self.write("main.cpp", """
            #include "my two.clcl.h"
            #include "one.clcl.h"
            #include <clcl/clcl.hpp>
            #include <cstdio>
            int main() {
              clcl::Context context;
              clcl::Buffer a(context, 8), b(context, 8);
              clcl::Kernel(clcl::Program(context, my_two_cl), "fill")({{2}, {1}}, a);
              clcl::Kernel(clcl::Program(context, one_cl), "fill")({{2}, {1}}, b);
              std::vector<int> first(2), second(2);
              a.read(first), b.read(second);
              std::printf("%d %d %d", first[1], second[1],
                          int(context.report().kernels[0].fused_launches));
            }\n""")
        self.configure()
        for value, expected in [("VALUE", "2 1 2"), ("VALUE + 4", "2 5 2")]:
            self.write("one.cl", FILL % value)
            self.compile()
            self.assertEqual(run(self.build / "main", CLCL_FUSE="always", CLCL_REWRITER="/absent",
                                 CLCL_CACHE_DIR=str(self.source)), expected)

    def test_spread_sources_follow_the_target_and_their_headers(self):
        self.write("src/factor.h", "#define FACTOR 3\n")
        self.write("my include/size.h", "#define SIZE 9\n")
        self.write("src/main.c", '#include "factor.h"\n#include <size.h>\n#include <stdio.h>\n'
                   "int main(void) { int a[SIZE];\n#pragma omp target spread devices(DEVICE)\n"
                   'for (int i = 0; i < SIZE; i++) a[i] = FACTOR * i + BIAS;\n'
                   'printf("%d", a[8]); }\n')
        self.project("C", "add_executable(app)\nadd_spread_sources(app SOURCES src/main.c)\n"
                     'target_include_directories(app PRIVATE "my include")\n'
                     "target_compile_definitions(app PRIVATE BIAS=100 DEVICE=1)")
        self.configure()
        self.compile()
        self.assertEqual(run(self.build / "app"), "124")
        self.assertIn("main.c:5: error: device 1 does not exist",
                      run(self.build / "app", succeeds=False, CLCL_DEVICES="0"))
        self.write("src/factor.h", "#define FACTOR 4\n")
        self.compile()
        self.assertEqual(run(self.build / "app"), "132")

    def test_mistakes_are_named(self):
        self.write("main.c", "")
        for arguments, message in [
                ("main SOURCES a/k.cl b/k.cl", "two files would both be called k_cl"),
                ("main SOURCES k.cl ./k.cl", "k.cl was already added"),
                ("main k.cl", "unknown keyword k.cl"),
                ("main SOURCES k.cl INCLUDES here", "unknown keyword INCLUDES"),
                ("main DEFINES A", "no SOURCES"),
                ("main SOURCES k.cl FUSE k.cl:a", "FUSE takes kernels in pairs"),
                ("main SOURCES k.cl FUSE k.cl:a k.cl", "FUSE takes FILE:KERNEL"),
                ("main SOURCES k.cl FUSE k.cl:a j.cl:b", "both files must be among the SOURCES"),
                ("absent SOURCES k.cl", "absent is not a target")]:
            with self.subTest(arguments):
                self.project("C", f"add_executable(main main.c)\nadd_balanced_kernel({arguments})")
                self.assertIn(message, " ".join(self.configure(succeeds=False).split()))


if __name__ == "__main__":
    main()
