"""Programs and kernel files of release 0ac1d0d, against an installed clcl."""
import hashlib

from support import RELEASED, SOURCE, Case, compile_with_clcl, install, main, run_as_stranger

# Launches `advance` on two buffers, from a split source and a fused pair with their JSON files.
PROGRAM = r"""
#include <clcl/clcl.h>
#include <stdio.h>
static char texts[4][16384];
static cl_uint words[2][1024];
int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) fread(texts[i - 1], 1, sizeof texts[0], fopen(argv[i], "rb"));
  const ClclSource fused[] = {{texts[2], texts[3], NULL}, {NULL, NULL, NULL}};
  const ClclSource source = {texts[0], texts[1], fused};
  const ClclRange range = {1, {1024}, {16}, {0}};
  ClclContext *context;
  ClclKernel *kernel;
  ClclBuffer *buffers[2];
  int failed = clcl_create_context(NULL, &context) ||
               clcl_create_kernel(context, &source, NULL, "advance", &kernel);
  for (int i = 0; i < 2; i++)
    failed = failed || clcl_create_buffer(context, sizeof words[i], words[i], &buffers[i]);
  for (cl_uint i = 0; i < 2 && !failed; i++) {
    const ClclArgument arguments[] = {{buffers[i], NULL, 0}, {NULL, &i, sizeof i}};
    failed = clcl_run_kernel(kernel, &range, arguments, 2, NULL);
  }
  for (int i = 0; i < 2; i++)
    failed = failed || clcl_read_buffer(buffers[i], 0, sizeof words[i], words[i]);
  if (failed) return puts(clcl_last_error()), 1;
  for (cl_uint i = 0; i < 2 * 1024; i++)
    if (words[i / 1024][i % 1024] != i / 1024 + i % 1024) return puts("wrong"), 1;
}
"""
FILES = ["advance.split.cl", "advance.split.json", "pair.fused.cl", "pair.fused.json"]


class Released(Case):
    def test_its_examples_are_among_those_that_are_built(self):
        for line in (RELEASED / "examples.sha256").read_text().splitlines():
            digest, name = line.split()
            kept = RELEASED / "examples" / name
            text = (kept if kept.exists() else SOURCE / "examples" / name).read_bytes()
            self.assertEqual(hashlib.sha256(text).hexdigest(), digest,
                             f"{name} has changed; see test/released/README.md")

    def test_its_split_and_fused_sources_need_no_rewriter(self):
        prefix = install()
        (prefix / "bin/clcl-rewrite").unlink()
        program = compile_with_clcl(prefix, PROGRAM)
        files = [program.with_name(name) for name in FILES]
        for file in files:
            file.write_bytes((RELEASED / file.name).read_bytes())
        self.assert_splits(program, *files)
        output, report = run_as_stranger(program, *files, CLCL_SCHEDULE=None, CLCL_FUSE="always")
        self.assertEqual(report["kernels"][0]["fused_launches"], 2, output)


if __name__ == "__main__":
    main()
