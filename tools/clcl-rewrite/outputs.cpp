#include "clcl-rewrite/outputs.hpp"

#include "frontend/errors.hpp"

#include <filesystem>
#include <fmt/core.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/raw_ostream.h>
#include <map>

namespace clcl::rewrite_tool {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string &path, const std::string &why) {
  throw frontend::UsageError(fmt::format("cannot write '{}': {}", path, why));
}

std::string escape_for_make(llvm::StringRef path) {
  std::string escaped;
  for (const char c : llvm::sys::path::remove_leading_dotslash(path)) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

llvm::json::Array absolute_paths(const std::set<std::string> &paths) {
  const fs::path folder = frontend::working_folder();
  std::set<std::string> unique;
  for (const std::string &path : paths) {
    llvm::SmallString<128> absolute((folder / path).string());
    // `..` has to stay, as it may follow a symbolic link.
    llvm::sys::path::remove_dots(absolute);
    unique.insert(llvm::json::isUTF8(absolute) ? absolute.str().str()
                                               : llvm::json::fixUTF8(absolute));
  }
  return llvm::json::Array(unique);
}

void write_text(const std::string &file, const Output &output) {
  std::error_code error;
  llvm::raw_fd_ostream stream(file, error);
  if (error) refuse(output.path, error.message());
  stream << output.text;
  if (file == "-")
    stream.flush();
  else
    stream.close();
  error = stream.error();
  stream.clear_error();
  if (error) refuse(output.path, error.message());
}

/// The file to replace, behind any symbolic links.
fs::path destination_of(const std::string &path, const frontend::Inputs &inputs) {
  std::error_code error;
  if (fs::is_directory(path, error)) refuse(path, "it is a folder");
  for (const std::string &input : inputs.read)
    if (fs::equivalent(path, input, error)) refuse(path, "it is an input");
  fs::path destination = fs::weakly_canonical(fs::absolute(path), error);
  if (error) refuse(path, error.message());
  return destination;
}

} // namespace

bool is_stream(const std::string &path) {
  std::error_code ignored;
  return path == "-" || path == "/dev/stdout" || fs::is_other(path, ignored);
}

std::string with_ending(const std::string &path, std::string_view ending) {
  llvm::StringRef stem = path;
  stem.consume_back(".cl");
  return stem.str().append(ending);
}

std::string depfile(const std::string &target, const std::string &main_file,
                    const frontend::Inputs &inputs, bool phony) {
  std::set<std::string> headers;
  for (const std::string &path : inputs.read) headers.insert(escape_for_make(path));
  std::string text = escape_for_make(target) + ":";
  if (headers.erase(escape_for_make(main_file)) != 0)
    text.append(" ").append(escape_for_make(main_file));
  for (const std::string &header : headers) text += " \\\n  " + header;
  text += '\n';
  if (phony)
    for (const std::string &header : headers) text += header + ":\n";
  return text;
}

std::string inputs_json(const frontend::Inputs &inputs) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::json::OStream json(stream);
  json.object([&] {
    json.attribute("version", 1);
    json.attribute("read", absolute_paths(inputs.read));
    json.attribute("absent", absolute_paths(inputs.absent));
  });
  return text + '\n';
}

void write_outputs(std::span<const Output> outputs, const frontend::Inputs &inputs) {
  std::map<fs::path, std::string> temporaries;
  const auto clean_up = llvm::make_scope_exit([&] {
    std::error_code ignored;
    for (const auto &entry : temporaries) fs::remove(entry.second, ignored);
  });
  for (const Output &output : outputs) {
    if (is_stream(output.path)) {
      write_text(output.path, output);
      continue;
    }
    const fs::path destination = destination_of(output.path, inputs);
    if (temporaries.contains(destination)) refuse(output.path, "two outputs have that name");
    llvm::SmallString<32> name;
    llvm::sys::fs::createUniquePath(".clcl-%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
    const std::string temporary = destination.parent_path() / name.c_str();
    temporaries[destination] = temporary;
    llvm::sys::RemoveFileOnSignal(temporary);
    write_text(temporary, output);
  }
  for (const auto &[destination, temporary] : temporaries) {
    std::error_code error;
    fs::rename(temporary, destination, error);
    if (error) refuse(destination, error.message());
  }
}

} // namespace clcl::rewrite_tool
