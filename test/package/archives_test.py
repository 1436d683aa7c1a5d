"""What `cpack` makes, unpacked in a folder of the user's choice."""
import os
import re
import shutil
import tarfile
import unittest
from pathlib import Path

from support import BUILD, CMAKE, SCRATCH, SOURCE, Case, main, new_folder, run

PACKAGES = SCRATCH / "packages"


def setUpModule():
    mask = os.umask(0o077)
    run(Path(CMAKE).with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", PACKAGES)
    os.umask(mask)


class Archives(Case):
    def check_prefix(self, prefix):
        for name in ["bin/clcl", "bin/clcl-rewrite", "share/clcl/fit.py", "include/clcl/clcl.h",
                     "share/doc/clcl/README.md", "share/doc/clcl/docs/building.md",
                     "share/bash-completion/completions/clcl",
                     "share/fish/vendor_completions.d/clcl-rewrite.fish"]:
            self.assertTrue((prefix / name).is_file(), name)
        for path in prefix.rglob("*"):
            runs = path.is_dir() or path.parent.name == "bin"
            self.assertIn(path.stat().st_mode & 0o7777,
                          [0o755] if runs else [0o644, 0o755] if ".so" in path.name else [0o644],
                          path)
            contents = b"" if path.is_dir() else path.read_bytes()
            for folder in (BUILD, SOURCE, SCRATCH):
                self.assertFalse(os.fsencode(f"{folder}/") in contents, f"{path} names {folder}")
            if contents.startswith(b"\x7fELF"):
                self.assertNotIn(".symtab", run("readelf", "--sections", path), path)
        self.assert_main_jobs_run(prefix)

    def test_the_tarball(self):
        [file] = PACKAGES.glob("clcl-*.tar.gz")
        folder = new_folder("tarball")
        with tarfile.open(file) as archive:
            self.assertEqual([entry.name for entry in archive if entry.mode & 0o044 != 0o044], [])
        run("tar", "-xf", file, "-C", folder)
        [prefix] = folder.iterdir()
        self.check_prefix(prefix)
        for name in ["man/man1/clcl-run.1", "zsh/site-functions/_clcl"]:
            self.assertTrue((prefix / "share" / name).is_file(), name)

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "there is no dpkg")
    def test_the_debian_package(self):
        [file] = PACKAGES.glob("clcl_*.deb")
        depends = run("dpkg-deb", "--field", file, "Depends")
        for name in ["libc6", "libfmt", "libclang-cpp", "libclang-common", "libopencl1",
                     "libllvm", "opencl-c-headers"]:
            self.assertIn(name, depends)
        owners = {line.split()[1] for line in run("dpkg-deb", "--contents", file).splitlines()}
        self.assertEqual(owners, {"root/root"})
        root = new_folder("unpacked")
        run("dpkg-deb", "--raw-extract", file, root)
        self.assertEqual({path.name for path in root.iterdir()}, {"DEBIAN", "usr"})
        self.check_prefix(root / "usr")
        for name in ["man/man1/clcl-run.1.gz", "zsh/vendor-completions/_clcl"]:
            self.assertTrue((root / "usr/share" / name).is_file(), name)

        # Removing the package takes its own registration away, and no other.
        registration = root / "etc/OpenCL/vendors/clcl.icd"
        registration.parent.mkdir(parents=True)
        library = next(root.rglob("libclcl-icd.so"))
        registration.write_text(re.sub(".*/usr/", "/usr/", f"{library}\n"))
        run(root / "DEBIAN/postrm", "remove", DPKG_ROOT=root)
        self.assertTrue(registration.exists())
        library.unlink()
        run(root / "DEBIAN/postrm", "remove", DPKG_ROOT=root)
        self.assertFalse(registration.exists())


if __name__ == "__main__":
    main()
