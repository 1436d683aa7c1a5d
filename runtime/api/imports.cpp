#include "api/imports.hpp"

#include "exec/system/error.hpp"

#include <bit>
#include <cstring>
#include <fmt/core.h>
#include <link.h>
#include <span>
#include <sys/mman.h>
#include <unistd.h>

namespace clcl::detail {
namespace {

/// A program or library in memory.
class LoadedObject {
public:
  explicit LoadedObject(const dl_phdr_info &info)
      : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  /// Returns 0, or the `errno` of a failure.
  int redirect(std::string_view name, void *replacement) const {
    const auto *symbols = table<Elf64_Sym>(DT_SYMTAB);
    const char *names = table<char>(DT_STRTAB);
    for (const auto &[start, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}})
      for (const Elf64_Rela &relocation :
           std::span(table<Elf64_Rela>(start), entry(bytes) / sizeof(Elf64_Rela))) {
        const Elf64_Sym &symbol = symbols[ELF64_R_SYM(relocation.r_info)];
        if (symbol.st_shndx != SHN_UNDEF || names + symbol.st_name != name) continue;
        if (!store(base_ + relocation.r_offset, replacement)) return errno;
      }
    return 0;
  }

private:
  const Elf64_Phdr *segment(Elf64_Word type) const {
    for (const Elf64_Phdr &header : segments_)
      if (header.p_type == type) return &header;
    return nullptr;
  }

  /// The value of an entry in the dynamic section, or 0 if there is none.
  Elf64_Xword entry(Elf64_Sxword tag) const {
    const Elf64_Phdr *dynamic = segment(PT_DYNAMIC);
    if (dynamic == nullptr) return 0;
    const auto *item = std::bit_cast<const Elf64_Dyn *>(base_ + dynamic->p_vaddr);
    while (item->d_tag != DT_NULL && item->d_tag != tag) ++item;
    return item->d_tag == tag ? item->d_un.d_val : 0;
  }

  /// The dynamic linker makes these addresses absolute only where the section is writable.
  template <class T> const T *table(Elf64_Sxword tag) const {
    const Elf64_Addr address = entry(tag);
    return std::bit_cast<const T *>(address != 0 && address < base_ ? base_ + address : address);
  }

  /// The dynamic linker has made the whole pages of one segment read-only.
  bool store(Elf64_Addr address, void *value) const {
    const Elf64_Addr page_size = getpagesize(), page = address - address % page_size;
    const Elf64_Phdr *sealed = segment(PT_GNU_RELRO);
    const bool is_sealed = sealed != nullptr && address >= base_ + sealed->p_vaddr &&
                           page + page_size <= base_ + sealed->p_vaddr + sealed->p_memsz;
    void *start = std::bit_cast<void *>(page);
    if (is_sealed && mprotect(start, page_size, PROT_READ | PROT_WRITE) != 0) return false;
    *std::bit_cast<void **>(address) = value;
    return !is_sealed || mprotect(start, page_size, PROT_READ) == 0;
  }

  Elf64_Addr base_;
  std::span<const Elf64_Phdr> segments_;
};

} // namespace

void redirect_imports(std::string_view name, void *replacement) {
  std::pair request{name, replacement};
  const int error = dl_iterate_phdr(
      [](dl_phdr_info *info, std::size_t, void *data) {
        const auto &[wanted, function] = *static_cast<decltype(request) *>(data);
        return LoadedObject(*info).redirect(wanted, function);
      },
      &request);
  if (error != 0)
    throw exec::Error(CL_OUT_OF_RESOURCES,
                      fmt::format("cannot redirect {}: {}", name, std::strerror(error)));
}

} // namespace clcl::detail
