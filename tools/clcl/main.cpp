#include "commands.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

int main(int argc, char **argv) try {
  CLI::App app("Runs OpenCL programs on all the devices of this machine.", "clcl");
  app.set_version_flag("--version", "clcl " CLCL_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("devices", "List the OpenCL devices, numbered as in a device list");
  CLI11_PARSE(app, argc, argv);
  return clcl::cli::list_devices();
} catch (const std::exception &error) {
  fmt::print(stderr, "clcl: error: {}\n", error.what());
  return 1;
}
