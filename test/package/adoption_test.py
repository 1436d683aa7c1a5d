"""A plain OpenCL program keeps its host code, and runs the split source that its build made."""
import os
from pathlib import Path

from support import (CMAKE, Case, compile_with_clcl, install, main, new_folder, plain_program, run,
                     run_as_stranger)

PREFIX = install()
SQUARE = "kernel void square(global int *a) { int i = get_global_id(0); a[i] = POWER(i); }\n"
PLAIN = Path(__file__).with_name("plain.c").read_text()

# It has used the loader before it asks for the compound platform, and goes on using it.
LINKED = PLAIN[:PLAIN.index("int main")] + r"""
#include <clcl/clcl.h>
static int makes_contexts(cl_platform_id platform) {
  const cl_context_properties named[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  cl_device_id device;
  return !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) &&
         !clReleaseContext(clCreateContext(named, 1, &device, NULL, NULL, NULL)) &&
         !clReleaseContext(clCreateContextFromType(named, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL)) &&
         !clUnloadPlatformCompiler(platform);
}
int main(int argc, char **argv) {
  cl_platform_id first;
  cl_device_id device;
  if (clGetPlatformIDs(1, &first, NULL)) return 1;
  if (clcl_platform() == NULL) return printf("null: %s", clcl_last_error()), 1;
  if (!makes_contexts(clcl_platform()) || !makes_contexts(first)) return puts("no context"), 1;
  clGetDeviceIDs(clcl_platform(), CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  return !squares_are_right(device, argc > 1 ? argv[1] : NULL);
}
"""


class Adoption(Case):
    @classmethod
    def setUpClass(cls):
        folder = new_folder("kernels")
        cls.split = folder / "kernel.split.cl"
        (folder / "kernel.cl").write_text(SQUARE)
        run(PREFIX / "bin/clcl-rewrite", folder / "kernel.cl", "-DPOWER(i)=i * i", "-o", cls.split)
        (folder / "kernel.split.json").unlink()
        cls.example = new_folder("mandelbrot")
        run(CMAKE, "-S", PREFIX / "share/doc/clcl/examples/mandelbrot", "-B", cls.example,
            "-GNinja", f"-DCMAKE_PREFIX_PATH={PREFIX}")
        run(CMAKE, "--build", cls.example)
        (PREFIX / "bin/clcl-rewrite").unlink()

    def test_under_clcl_run_and_clcl_profile(self):
        self.assert_splits(PREFIX / "bin/clcl", "run", "--", plain_program(), "clcl", self.split)
        _, report = run_as_stranger(PREFIX / "bin/clcl", "run", "--", plain_program(), "clcl")
        self.assertIn("clcl-rewrite", report["kernels"][0]["reason"])
        _, report = run_as_stranger(PREFIX / "bin/clcl", "profile", "--", plain_program(),
                                    "Portable", self.split)
        self.assertEqual(report["kernels"][0]["launches"], 1)

    def test_the_first_example_with_and_without_the_launcher(self):
        program = self.example / "mandelbrot"
        self.assertIn("correct", self.assert_splits(program))
        self.assertIn("correct", self.assert_splits(PREFIX / "bin/clcl", "run", "--", program))

    def test_clcl_platform_however_the_program_is_linked(self):
        for before, after in [(["-lOpenCL"], []), ([], ["-lOpenCL", "-no-pie", "-fno-pie"]),
                              (["-lOpenCL", "-fno-plt", "-Wl,-z,relro,-z,now"], [])]:
            with self.subTest(before + after):
                self.assert_splits(compile_with_clcl(PREFIX, LINKED, before, after), self.split)

    def test_clcl_platform_names_a_missing_library(self):
        program = compile_with_clcl(PREFIX, LINKED, ["-lOpenCL"])
        library = next(PREFIX.rglob("libclcl-icd.so"))
        self.addCleanup(os.rename, library.rename(library.with_name("hidden")), library)
        self.assertRegex(run(program, succeeds=False), "null: cannot load .*libclcl-icd.so")


if __name__ == "__main__":
    main()
