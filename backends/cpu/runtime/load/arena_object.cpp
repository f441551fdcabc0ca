#include "arena_object.hpp"

#include <absl/strings/str_cat.h>
#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <hotforge/detail/host/dynamic_loader.hpp>
#include <string>
#include <string_view>
#include <system_error>

#include "memory_file.hpp"

namespace hotforge::cpu::detail {
namespace {

// Copies of Hotforge share an object of this name. Raise its number with any change to the file, the table or the
// bitmap. It is a path where no file can be, so that the loader searches no folders for it.
constexpr std::string_view kArenaName = "/proc/hotforge-arena.1";

/// The whole ELF file. Its first two segments both map all of it, and go on with zeros.
struct ArenaFile {
  Elf64_Ehdr header;
  Elf64_Phdr with_table;   // The zeros are the table's slots.
  Elf64_Phdr with_bitmap;  // The zeros are the bitmap. It is writable, which `dynamic` must be too.
  Elf64_Phdr pages;
  std::array<Elf64_Phdr, 3> other_segments;
  std::array<Elf64_Dyn, 7> dynamic;
  Elf64_Sym null_symbol;
  std::array<char, kArenaName.size() + 2> strings;
  std::array<Elf64_Word, 4> hash_table;
  SearchTableHead table;
};

/// It is the default budget of a cache, or a small part of the address space if that is limited.
std::size_t BytesForArena() {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 ? std::min<std::size_t>(kBytes, limit.rlim_cur / 32) : kBytes;
}

Elf64_Ehdr ArenaHeader() {
  auto header = reinterpret_cast<const Elf64_Ehdr&>(hotforge::detail::kOwnElfHeader);
  header.e_type = ET_DYN;
  header.e_phoff = offsetof(ArenaFile, with_table);
  header.e_phnum = (offsetof(ArenaFile, dynamic) - offsetof(ArenaFile, with_table)) / sizeof(Elf64_Phdr);
  header.e_entry = header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  return header;
}

ArenaFile MakeArenaFile() {
  constexpr std::size_t kFileBytes = sizeof(ArenaFile);
  constexpr std::size_t kDynamic = offsetof(ArenaFile, dynamic);
  constexpr std::size_t kDynamicBytes = sizeof(ArenaFile::dynamic);
  constexpr std::size_t kTable = offsetof(ArenaFile, table) + offsetof(SearchTableHead, version);
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto rounded = [page](std::size_t bytes) { return (bytes + page - 1) / page * page; };
  const std::size_t words = std::max<std::size_t>(BytesForArena() / page / PageBitmap::kPagesPerWord, 1);
  const std::size_t pages = words * PageBitmap::kPagesPerWord;
  const std::size_t table_end = kFileBytes + pages * SearchTable::kBytesPerPage;
  const std::size_t second = rounded(table_end);
  const std::size_t second_bytes = kFileBytes + words * sizeof(PageBitmap::Word);

  ArenaFile file{};
  file.header = ArenaHeader();
  // Each has its kind, permissions, offset in the file, address, 0, size in the file, size in memory, and alignment.
  file.with_table = {PT_LOAD, PF_R, 0, 0, 0, kFileBytes, table_end, page};
  file.with_bitmap = {PT_LOAD, PF_R | PF_W, 0, second, 0, kFileBytes, second_bytes, page};
  file.pages = {PT_LOAD, 0, 0, rounded(second + second_bytes), 0, 0, pages * page, page};
  file.other_segments = {{
      {PT_DYNAMIC, PF_R | PF_W, kDynamic, second + kDynamic, 0, kDynamicBytes, kDynamicBytes, alignof(Elf64_Dyn)},
      {PT_GNU_EH_FRAME, PF_R, kTable, kTable, 0, kFileBytes - kTable, table_end - kTable, alignof(Elf64_Word)},
      {PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 0},  // Without it, the loader would make every stack executable.
  }};
  file.dynamic = {{{DT_SONAME, {1}},
                   {DT_HASH, {offsetof(ArenaFile, hash_table)}},
                   {DT_SYMTAB, {offsetof(ArenaFile, null_symbol)}},
                   {DT_SYMENT, {sizeof(Elf64_Sym)}},
                   {DT_STRTAB, {offsetof(ArenaFile, strings)}},
                   {DT_STRSZ, {sizeof file.strings}},
                   {DT_NULL, {0}}}};
  kArenaName.copy(&file.strings[1], kArenaName.size());
  file.hash_table = {/*buckets*/ 1, /*symbols*/ 1, 0, 0};
  return file;
}

std::optional<ArenaObject> PartsOfArena(void* handle) {
  const link_map* loaded = nullptr;
  if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0) return std::nullopt;
  char* const base = reinterpret_cast<char*>(loaded->l_addr);  // NOLINT(performance-no-int-to-ptr)
  auto& file = *reinterpret_cast<ArenaFile*>(base);
  const std::span pages(base + file.pages.p_vaddr, file.pages.p_memsz);
  const std::span words(reinterpret_cast<PageBitmap::Word*>(base + file.with_bitmap.p_vaddr + sizeof file),
                        (file.with_bitmap.p_memsz - sizeof file) / sizeof(PageBitmap::Word));
  return ArenaObject{SearchTable(file.table, pages.data()), PageBitmap(words), pages};
}

void* FindArenaFile() { return dlopen(std::string(kArenaName).c_str(), RTLD_LAZY | RTLD_NOLOAD); }

/// The descriptor stays open, since debuggers open each shared object again by its path.
void LoadArenaFile() {
  // To a debugger, "self" would be its own process. `getpid` is wrong if /proc is that of another PID namespace.
  std::error_code error;
  const std::string process = std::filesystem::read_symlink("/proc/self", error);
  const ArenaFile contents = MakeArenaFile();
  const int file = error ? -1 : CreateMemoryFile({reinterpret_cast<const char*>(&contents), sizeof contents});
  if (file < 0) return;
  // The loader takes two files with one path to be the same. The dot keeps this path apart from those of the host.
  void* own = dlopen(absl::StrCat("/proc/", process, "/fd/./", file).c_str(), RTLD_LAZY);
  // Of the threads that race here, all find the first one's object.
  if (const std::optional<ArenaObject> arena = PartsOfArena(own); arena && own == FindArenaFile()) {
    madvise(arena->pages.data(), arena->pages.size(), MADV_DONTDUMP);  // gdb would write all of it to a core file.
    return;
  }
  if (own != nullptr) dlclose(own);
  close(file);
}

}  // namespace

std::optional<ArenaObject> OpenArenaObject() {
  if (FindArenaFile() == nullptr) LoadArenaFile();
  return PartsOfArena(FindArenaFile());
}

}  // namespace hotforge::cpu::detail
