"""The compound device in a folder of .icd files, beside the real drivers.

To try another ICD loader, put its folder on LD_LIBRARY_PATH.
"""
import os
import re
import shutil

from support import (BUILD, Case, install, main, new_folder, plain_program, run, run_as_stranger,
                     vendors_folder)

REAL = "Portable Computing Language"


def platforms(output):
    return sorted(re.findall(r"^platform (.*)", output, re.MULTILINE))


class Registration(Case):
    @classmethod
    def setUpClass(cls):
        cls.prefix, cls.other = install(), install()
        cls.clcl = cls.prefix / "bin/clcl"

    def setUp(self):
        self.vendors = vendors_folder()
        self.assertIn("clcl.icd", run(self.clcl, "register", "--vendors", self.vendors))

    def split(self, *launcher):
        return platforms(self.assert_splits(*launcher, plain_program(), "clcl",
                                            OCL_ICD_VENDORS=self.vendors))

    def test_it_appears_once_beside_the_real_platform_until_it_is_unregistered(self):
        self.assertEqual(self.split(), [f"{REAL}: 2", "clcl: 1"])
        run(self.other / "bin/clcl", "register", OCL_ICD_VENDORS=self.vendors)
        self.assertIn(str(self.other), (self.vendors / "clcl.icd").read_text())
        self.assertEqual(self.split(), [f"{REAL}: 2", "clcl: 1"])
        self.assertIn("Removed", run(self.clcl, "unregister", OCL_ICD_VENDORS=self.vendors))
        self.assertEqual(platforms(run(plain_program(), REAL, OCL_ICD_VENDORS=self.vendors)),
                         [f"{REAL}: 2"])
        self.assertIn("Nothing to do", run(self.clcl, "unregister", "--vendors", self.vendors))

    def test_no_clcl_takes_another_for_a_driver(self):
        library = next(self.prefix.rglob("libclcl-icd.so"))
        link, copy = library.with_name("link.so"), library.with_name("copy.so")
        link.symlink_to(library)
        shutil.copy(library, copy)
        for number, path in enumerate([link, copy, next(self.other.rglob("libclcl-icd.so"))]):
            (self.vendors / f"{number}.icd").write_text(f"{path}\n")
        self.assertIn("2.icd names clcl too", run(self.clcl, "register", "--vendors", self.vendors))

        self.assertEqual(set(self.split()), {f"{REAL}: 2", "clcl: 1"})
        self.assertEqual(self.split(self.clcl, "run"), ["clcl: 1"])
        self.assertEqual(self.split(self.clcl, "profile", self.other / "bin/clcl", "run",
                                    self.clcl, "run"), ["clcl: 1"])
        devices = run(self.clcl, "devices")
        for launcher in ([], [self.clcl, "run"], [self.clcl, "profile"]):
            self.assertEqual(run(*launcher, self.clcl, "devices", OCL_ICD_VENDORS=self.vendors),
                             devices)
            self.assertIn("on 2 devices are correct",
                          run(*launcher, BUILD / "bin/stencil", OCL_ICD_VENDORS=self.vendors))
        output, report = run_as_stranger(self.clcl, "run", self.clcl, "profile", plain_program(),
                                         REAL, OCL_ICD_VENDORS=self.vendors)
        self.assertEqual(platforms(output), [f"{REAL}: 2"])
        self.assertEqual(report["kernels"][0]["groups"], [16])

    def test_a_nested_run_adds_to_the_outer_report(self):
        _, report = run_as_stranger(self.clcl, "run", "sh", "-c", '"$1" clcl && "$0" run "$1" clcl',
                                    self.clcl, plain_program(), OCL_ICD_VENDORS=self.vendors)
        self.assertEqual(report["kernels"][0]["split_launches"], 2)

    def test_alone_it_is_no_device(self):
        folder = new_folder("alone")
        run(self.clcl, "register", "--vendors", folder)
        self.assertIn("no OpenCL device", run(self.clcl, "run", "true", OCL_ICD_VENDORS=folder,
                                              succeeds=False))
        (folder / "gone.icd").write_text("libgone.so\n")
        self.assertIn("libgone.so", run(self.clcl, "devices", OCL_ICD_VENDORS=folder,
                                        succeeds=False))

    def test_a_program_that_asks_for_no_error_code_is_told_the_cause(self):
        self.assertRegex(run(plain_program(), "clcl", OCL_ICD_VENDORS=self.vendors, succeeds=False,
                             POCL_CACHE_DIR="/dev/null/x"), "no OpenCL device.*\n.*writable HOME")

    def test_permissions_are_explained(self):
        self.vendors.chmod(0o555)
        self.addCleanup(self.vendors.chmod, 0o755)
        for command in ("register", "unregister"):
            self.assertIn("may need sudo", run(self.clcl, command, "--vendors", self.vendors,
                                               user=None if os.geteuid() else 65534,
                                               succeeds=False))
        self.other.chmod(0o700)
        self.addCleanup(self.other.chmod, 0o755)
        self.assertIn(f"{self.other} is private",
                      run(self.other / "bin/clcl", "register", "--vendors", new_folder("new")))


if __name__ == "__main__":
    main()
