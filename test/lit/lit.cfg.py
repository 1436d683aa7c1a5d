# flake8: noqa: F821
# lit supplies `config` and `lit_config`; CMakeLists.txt supplies the parameters.
import os
import sys

import lit.formats

config.name = "clcl-rewrite"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".cl", ".test"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params["scratch"]
config.environment["PATH"] = os.pathsep.join(
    [lit_config.params["programs"], lit_config.params["llvm_tools"], os.environ["PATH"]]
)

clang = "clang -target spir64 -x cl -Werror -emit-llvm -S"
config.substitutions += [
    ("%compile", f"{clang} -o /dev/null"),
    ("%ir", f"{clang} -o -"),
    ("%generate", f"'{sys.executable}' '{config.test_source_root}/limits/generate.py'"),
    # Starts a test whose files follow its commands, each after a line `//--- NAME`.
    ("%unpack", "rm -rf %t && split-file %s %t && cd %t"),
]
