#include "frontend/compiler.hpp"

#include "frontend/errors.hpp"
#include "frontend/limits.hpp"
#include "frontend/macros.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/Basic/Builtins.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Parse/ParseAST.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace clcl::frontend {
namespace {

std::vector<std::string> front_end_flags(const Options &options) {
  const unsigned version = options.language_version;
  std::vector<std::string> flags =
      split_words("-triple spir64-unknown-unknown -x cl -fdeclare-opencl-builtins -nostdsysteminc "
                  "-nobuiltininc -O1 -debug-info-kind=line-tables-only -dwarf-version=4 "
                  "-fdebug-compilation-dir=. -ferror-limit 19 "
                  "-cl-ext=-cl_intel_device_side_avc_motion_estimation "
                  // The analysis has no use for the tables of type-based aliasing.
                  "-relaxed-aliasing "
                  // They would route `break` and `return` through blocks that hide loop counters.
                  "-disable-lifetime-markers "
                  // Drivers that are built on an older Clang accept all this.
                  "-fgnu-keywords -Wno-error=int-conversion -Wno-error=implicit-int");
  flags.push_back(language_option(options));
  // This feature changes what an unqualified pointer means, so it has to follow the device.
  if (version == 300 && !options.extensions.empty() &&
      !defined_device_macros(options).contains("__opencl_c_generic_address_space"))
    flags.emplace_back("-cl-ext=-__opencl_c_generic_address_space,-__opencl_c_pipes,"
                       "-__opencl_c_device_enqueue");
  if (llvm::sys::Process::StandardErrHasColors()) flags.emplace_back("-fcolor-diagnostics");
  flags.insert(flags.end(), options.clang_flags.begin(), options.clang_flags.end());
  // Drivers search the working directory.
  flags.emplace_back("-I.");
  return flags;
}

void configure(clang::CompilerInvocation &invocation, const Options &options) {
  const std::vector<std::string> flags = front_end_flags(options);
  std::vector<const char *> pointers;
  pointers.reserve(flags.size());
  for (const std::string &flag : flags) pointers.push_back(flag.c_str());
  clang::TextDiagnosticBuffer messages;
  clang::DiagnosticsEngine engine(new clang::DiagnosticIDs, new clang::DiagnosticOptions, &messages,
                                  /*ShouldOwnClient=*/false);
  clang::CompilerInvocation::CreateFromArgs(invocation, pointers, engine);
  if (messages.err_begin() != messages.err_end())
    throw UsageError("invalid option for Clang: " + messages.err_begin()->second);
}

/// The real files, under `Options::headers` in every folder where a search can start.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>
file_system(const Source &source, const Options &options, const clang::HeaderSearchOptions &search,
            Inputs &inputs) {
  auto real = recording_file_system(inputs);
  if (options.headers.empty()) return real;
  auto headers = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  auto both = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(real);
  both->pushOverlay(headers);
  std::vector<std::string> folders{llvm::sys::path::parent_path(source.name).str()};
  for (const auto &entry : search.UserEntries) folders.push_back(entry.Path);
  for (const auto &[name, file] : options.headers) {
    const std::string text = read_source(file).text;
    inputs.read.insert(file);
    for (const std::string &folder : folders) {
      llvm::SmallString<128> path(llvm::sys::path::is_absolute(name) ? "" : folder);
      llvm::sys::path::append(path, name);
      headers->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(text));
    }
  }
  return both;
}

} // namespace

std::unique_ptr<clang::CompilerInstance>
create_compiler(const Source &source, const Options &options, Inputs &inputs,
                std::unique_ptr<clang::DiagnosticConsumer> consumer) {
  auto compiler = std::make_unique<clang::CompilerInstance>();
  configure(compiler->getInvocation(), options);
  if (consumer) std::erase(compiler->getDiagnosticOpts().Warnings, "error");
  compiler->createDiagnostics(consumer.release());
  if (!compiler->createTarget()) throw UsageError("invalid option for Clang: no such target");

  create_preprocessor(*compiler, source, inputs,
                      file_system(source, options, compiler->getHeaderSearchOpts(), inputs));
  return compiler;
}

void create_preprocessor(clang::CompilerInstance &compiler, const Source &source, Inputs &inputs,
                         llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk) {
  clang::FileManager &files = *compiler.createFileManager(std::move(disk));
  compiler.createSourceManager(files);
  clang::SourceManager &sources = compiler.getSourceManager();
  const clang::FileEntryRef main =
      files.getVirtualFileRef(source.name, static_cast<off_t>(source.text.size()), 0);
  inputs.absent.erase(source.name);
  sources.overrideFileContents(main,
                               llvm::MemoryBuffer::getMemBufferCopy(source.text, source.name));
  sources.setMainFileID(sources.createFileID(main, {}, clang::SrcMgr::C_User));
  compiler.createPreprocessor(clang::TU_Complete);
}

void build_syntax_tree(clang::CompilerInstance &compiler) {
  clang::Preprocessor &preprocessor = compiler.getPreprocessor();
  preprocessor.getBuiltinInfo().initializeBuiltins(preprocessor.getIdentifierTable(),
                                                   preprocessor.getLangOpts());
  compiler.createASTContext();
  compiler.setASTConsumer(limit_types());
  compiler.createSema(clang::TU_Complete, nullptr);
  clang::ParseAST(compiler.getSema());
}

} // namespace clcl::frontend
