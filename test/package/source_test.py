"""Builds from source: inside another project, by hand, and without LLVM.

They are only configured, unless FULL_BUILDS is set. Then each is built from a clone of the last
commit, and run.
"""
import json
import os
import re
from pathlib import Path

from support import (CMAKE, SOURCE, SPREAD, Case, install, main, new_folder, plain_program, run,
                     run_as_stranger)

FULL = bool(os.environ.get("FULL_BUILDS"))

# It has no version, no build type and no C++, and has targets with everyday names.
PARENT = """cmake_minimum_required(VERSION 3.21)
project(parent C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/programs")
foreach(name matmul nbody stencil lint bench)
  add_custom_target(${name})
endforeach()
add_executable(app "%(example)s/matmul.c")
target_compile_definitions(app PRIVATE VERSION="1")
add_executable(loop loop.c)
install(TARGETS app)
enable_testing()
if(WITH_CLCL)
  include(FetchContent)
  FetchContent_Declare(clcl %(origin)s)
  FetchContent_MakeAvailable(clcl)
  add_balanced_kernel(app SOURCES "%(example)s/matmul.cl")
  add_spread_sources(loop SOURCES loop.c)
  file(GENERATE OUTPUT tool CONTENT "$<TARGET_FILE:clcl::clcl-cli>")
endif()
"""


def cache_of(build):
    return dict(re.findall(r"^([\w-]+):(?!INTERNAL)\w+=(.*)",
                           (build / "CMakeCache.txt").read_text(), re.MULTILINE))


def configure(source, build, *flags):
    """Returns the names of the targets."""
    query = build / ".cmake/api/v1/query/codemodel-v2"
    query.parent.mkdir(parents=True, exist_ok=True)
    query.touch()
    run(CMAKE, "-S", source, "-B", build, *flags)
    [reply] = build.glob(".cmake/api/v1/reply/codemodel-*")
    [configuration] = json.loads(reply.read_text())["configurations"]
    return {target["name"] for target in configuration["targets"]}


def checkout():
    if not FULL:
        return SOURCE
    clone = new_folder("clone")
    run("git", "clone", "--quiet", SOURCE.as_uri(), clone)
    return clone


class FromSource(Case):
    def test_inside_another_project(self):
        source, build = new_folder("parent"), new_folder("build")
        commit = FULL and run("git", "-C", SOURCE, "rev-parse", "HEAD").strip()
        origin = (f'GIT_REPOSITORY "{SOURCE.as_uri()}" GIT_TAG {commit}' if FULL
                  else f'SOURCE_DIR "{SOURCE}"')
        (source / "CMakeLists.txt").write_text(
            PARENT % dict(origin=origin, example=SOURCE / "examples/matmul"))
        (source / "loop.c").write_text(SPREAD)
        own_targets = configure(source, build, "-GUnix Makefiles")
        cache, files = cache_of(build), set(os.listdir(build))

        targets = configure(source, build, "-DWITH_CLCL=ON")
        # LLVM's package adds a few empty targets that end in "gen", unless they exist.
        self.assertEqual([name for name in targets - own_targets
                          if not re.match(r"clcl(?!.*(test|bench))|.*[Gg]en$", name)], [])
        self.assertLessEqual(cache.items(), cache_of(build).items())
        self.assertEqual([name for name in cache_of(build).keys() - cache if re.match(
            r"CPACK_|BUILD_|CMAKE_(INSTALL|PROJECT|UNITY|EXPORT)|OPENCL|XXHASH", name)], [])
        self.assertEqual(set(os.listdir(build)) - files, {"_deps", "tool", "app.clcl", "loop.clcl"})
        self.assertIn("Total Tests: 0", run(Path(CMAKE).with_name("ctest"), "--test-dir", build,
                                            "--show-only"))
        for script in build.glob("_deps/clcl-build/**/cmake_install.cmake"):
            self.assertNotIn("file(INSTALL", script.read_text(), script)
        if FULL:
            run(CMAKE, "--build", build, "--target", "app", "loop", "clcl-cli")
            self.assert_splits(build / "programs/app")
            self.assertEqual(self.assert_splits(build / "programs/loop"), "24")
            self.assert_splits((build / "tool").read_text(), "run", plain_program(), "clcl")

    def test_by_hand(self):
        if not FULL:
            self.skipTest("FULL_BUILDS is not set")
        source = checkout()
        configure(source, source / "build", "-DCLCL_BUILD_TESTS=OFF")
        run(CMAKE, "--build", source / "build")
        prefix = install(source / "build")
        source.rename(source.with_name("gone"))
        self.assert_main_jobs_run(prefix)

    def test_without_llvm(self):
        source = checkout()
        build = source / "build" if FULL else new_folder("build")
        targets = configure(source, build, "-DCLCL_BUILD_REWRITER=OFF", "-GNinja",
                            "-DCLCL_BUILD_TESTS=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON")
        self.assertLessEqual({"clcl", "clcl-cli", "clcl-icd"}, targets)
        self.assertNotRegex((build / "build.ninja").read_text(), r"(?i)llvm-\d|libllvm|libclang")
        if FULL:
            run(CMAKE, "--build", build)
            _, report = run_as_stranger(install(build) / "bin/clcl", "run", plain_program(), "clcl")
            self.assertIn("clcl-rewrite", report["kernels"][0]["reason"])


if __name__ == "__main__":
    main()
