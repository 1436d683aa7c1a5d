"""Checks that the layers depend one way, in the sources and in a build. Prints what does not.

usage: check.py SOURCE_DIR BUILD_DIR
"""
import os
import re
import subprocess
import sys
from pathlib import Path

TABLE = "test/layers/layers.txt"
PAGE = "docs/internals/architecture.md"
PUBLIC = "runtime/include"
TOP_LEVEL = {"CMakeLists.txt", "CMakePresets.json", "README.md", "docs", "examples", "lib",
             "runtime", "test", "tools"}
INCLUDE_PATH = ["lib", "runtime", PUBLIC, "tools"]
LIBRARIES = {"llvm": "Llvm", "llvm-c": "Llvm", "clang": "Clang", "clang-c": "Clang", "CL": "OpenCl",
             "fmt": "Fmt", "nlohmann": "Json", "CLI": "Cli11", "xxhash.h": "Xxhash"}
SYSTEM_FOLDERS = {"sys", "linux", "sanitizer"}
C_HEADERS = {f"{name}.h" for name in "assert errno float inttypes limits math stdarg stdbool "
             "stddef stdint stdio stdlib string time".split()}


def within(path, folder):
    return f"{path}/".startswith(f"{folder}/")


def read_table(root):
    rows = (line.split(":") for line in (root / TABLE).read_text().splitlines()
            if line and not line.startswith("#"))
    return {layer: uses.split() for layer, uses in rows}


def layer_of(path, table):
    return max((layer for layer in table if within(path, layer)), key=len, default=None)


def table_faults(table):
    layers = list(table)
    for place, layer in enumerate(layers):
        for used in table[layer]:
            named = [other for other in layers if within(other, used)]
            if used not in LIBRARIES.values() and not (named and {*named} <= {*layers[:place]}):
                yield f"{TABLE}: {layer} uses {used}, which is not on earlier lines"


def page_faults(root, table):
    section = (root / PAGE).read_text().partition("\n## Layers\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\|([^|]*)\|", section, re.MULTILINE)
    described = re.findall(r"`([^`]+?)/?`", " ".join(cells))
    for layer in table:
        if not any(within(layer, folder) for folder in described):
            yield f"{PAGE}: the layer {layer} is not described"
    for folder in described:
        if not any(within(layer, folder) or within(folder, layer) for layer in table):
            yield f"{PAGE}: {folder} is not a layer of {TABLE}"


def provider(root, file, name, table):
    """The layer or library that has the header `name`; None for the system's and generated ones."""
    for folder in [file.parent, *INCLUDE_PATH]:
        path = os.path.normpath(Path(folder, name))
        if (root / path).is_file():
            return layer_of(path, table) or path
    first, slash, _ = name.partition("/")
    return LIBRARIES.get(first, first if slash and first not in SYSTEM_FOLDERS else None)


def include_faults(root, table):
    files = sorted(file.relative_to(root) for top in ("lib", "runtime", "tools")
                   for file in (root / top).rglob("*")
                   if file.suffix in (".c", ".cpp", ".h", ".hpp", ".inc"))
    for file in files:
        layer = layer_of(file, table)
        if not layer:
            yield f"{file}: it is in no layer of {TABLE}"
            continue
        for number, line in enumerate((root / file).read_text("latin-1").split("\n"), 1):
            if not (match := re.match(r'\s*#\s*include\s*[<"]([^>"]+)', line)):
                continue
            name = match[1]
            used = provider(root, file, name, table)
            if not used and layer == PUBLIC and "." in name and name not in C_HEADERS:
                used = "the system's headers"
            if used and used != layer and not any(within(used, may) for may in table[layer]):
                yield f"{file}:{number}: {layer} may not use {used} ({name})"


def top_level_faults(root):
    tracked = subprocess.run(["git", "-C", root, "ls-files", "-z"], capture_output=True,
                             text=True).stdout if (root / ".git").exists() else ""
    names = {path.split("/")[0] for path in tracked.split("\0") if path} or {
        path.name for path in root.iterdir() if not path.name.startswith("build")}
    for name in sorted({name for name in names if not name.startswith(".")} ^ TOP_LEVEL):
        yield f"{name}: it {'is missing from' if name in TOP_LEVEL else 'is not of'} the top level"


def source_faults(root):
    table = read_table(root)
    return [*table_faults(table), *page_faults(root, table), *include_faults(root, table),
            *top_level_faults(root)]


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def linking_faults(file):
    contents = file.read_bytes()
    if not contents.startswith(b"\x7fELF"):
        return
    needed = " ".join(re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "-d", file)))
    drivers = re.search(r"libOpenCL|libclcl\.", needed) or b"clIcdGetPlatformIDsKHR" in contents
    if drivers and (re.search("libLLVM|libclang-cpp", needed) or b"_ZN4llvm" in contents):
        yield f"{file.name}: it loads OpenCL drivers and links LLVM"


def export_faults(library, words):
    """Each part of an exported name must be among `words`."""
    for line in output_of("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines():
        symbol = line.split(" ", 2)[2]
        name = re.match(r"(?:[a-z ]+ for )?([\w:~]*)", symbol)[1]
        if not (name.startswith("cl") and set(re.findall(r"\w+", name)) <= words):
            yield f"{library.name}: it exports {symbol}"


def build_faults(root, build):
    faults = [fault for file in sorted([*build.glob("bin/*"), *build.glob("lib/*.so")])
              if file.is_file() for fault in linking_faults(file)]
    headers = " ".join(file.read_text() for file in (root / PUBLIC).rglob("*.h*"))
    declared = set(re.findall(r"\w+", re.sub(r"//.*|/\*[\s\S]*?\*/", "", headers)))
    return [*faults, *export_faults(build / "lib/libclcl.so", declared),
            *export_faults(build / "lib/libclcl-icd.so", {"clGetExtensionFunctionAddress"})]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, built = map(Path, sys.argv[1:])
    sys.exit("\n".join(source_faults(source) + build_faults(source, built)) or 0)
