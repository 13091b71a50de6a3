// Compiles stdlib_rules/ while graft is built, so that no run has to.
//
//   precompile FOLDER BUNDLE SOURCE DEPFILE
//
// SOURCE is a C++ file that has the assembler include BUNDLE.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "compile/compile.hpp"
#include "onnx/bundle.hpp"

namespace graft::onnx {
namespace {

namespace fs = std::filesystem;

struct Sources {
  std::vector<SourceFile> prelude, packs;
  // With the folders, whose times change when a file is added.
  std::vector<fs::path> read;
};

struct Content {
  std::string name, bytes;
};

template <class T>
std::string as_text(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}", path.string()));
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes).flush()) throw Error(fmt::format("cannot write {}", path.string()));
}

Sources read_sources(const fs::path& folder) {
  Sources sources{.read = {folder}};
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(folder)) {
    if (item.is_directory()) sources.read.push_back(item.path());
    if (!item.is_regular_file() || item.path().extension() != ".rule") continue;
    sources.read.push_back(item.path());
    const std::string name = item.path().lexically_relative(folder).generic_string();
    if (name.starts_with("onnx/")) {
      sources.prelude.push_back({name, read_file(item.path())});
    } else {
      sources.packs.push_back({"std/" + name, read_file(item.path())});
    }
  }
  const auto by_name = [](const SourceFile& a, const SourceFile& b) { return a.name < b.name; };
  std::sort(sources.prelude.begin(), sources.prelude.end(), by_name);
  std::sort(sources.packs.begin(), sources.packs.end(), by_name);
  return sources;
}

std::string lay_out(BundleHeader header, const std::vector<Content>& contents) {
  std::vector<BundleEntry> entries(contents.size());
  std::string bundle(sizeof(header) + entries.size() * sizeof(BundleEntry), '\0');
  const auto append = [&](const std::string& bytes, std::uint32_t& offset, std::uint32_t& size) {
    offset = static_cast<std::uint32_t>(bundle.size());
    size = static_cast<std::uint32_t>(bytes.size());
    bundle += bytes;
  };
  for (std::size_t i = 0; i < contents.size(); ++i) {
    append(contents[i].name, entries[i].name_offset, entries[i].name_size);
  }
  for (std::size_t i = 0; i < contents.size(); ++i) {
    while (bundle.size() % bundle_alignment != 0) bundle += '\0';
    append(contents[i].bytes, entries[i].offset, entries[i].size);
  }
  const std::string index = as_text(std::vector{header}) + as_text(entries);
  return bundle.replace(0, index.size(), index);
}

std::string make_bundle(const Sources& sources) {
  std::vector<BuiltinFile> files;
  for (const SourceFile& file : sources.packs) files.push_back({file.name, file.text});
  const std::vector<std::byte> prelude = compile_prelude(sources.prelude, files);
  std::vector<Content> contents{{"", as_text(prelude)}};
  for (const SourceFile& file : sources.packs) contents.push_back({file.name, file.text});
  const Library library{.prelude = Program::from_image(prelude), .files = files};
  BundleHeader header{.file_count = static_cast<std::uint32_t>(files.size())};
  for (const std::string& name : builtin_pack_names(files)) {
    // Each image holds the prelude too, so parts of packs are compiled when they are asked for.
    if (std::count(name.begin(), name.end(), '.') != 1) continue;
    contents.push_back({name, as_text(compile_builtin(library, name))});
    ++header.image_count;
  }
  return lay_out(header, contents);
}

std::string escaped(const fs::path& path, std::string_view special) {
  std::string text;
  for (const char c : path.string()) {
    if (special.find(c) != special.npos) text += c == '$' ? '$' : '\\';
    text += c;
  }
  return text;
}

// The assembler includes the bundle, since a compiler takes minutes for so large an array.
// A compiler cache sees only this text, so a hash of the bundle is made a part of it.
std::string including_source(const fs::path& bundle, std::string_view bytes) {
  return fmt::format(R"text(#ifdef __APPLE__
__asm__(".const");
#else
__asm__(".section .rodata");
#endif
__asm__(R"asm(
  .balign {}
  .globl graft_onnx_bundle
graft_onnx_bundle:
  .incbin "{}"
  .quad {}
  .text
)asm");
)text",
                     bundle_alignment, escaped(bundle, "\"\\"),
                     std::hash<std::string_view>()(bytes));
}

void precompile(const fs::path& folder, const fs::path& bundle, const fs::path& source,
                const fs::path& depfile) {
  const Sources sources = read_sources(folder);
  const std::string bytes = make_bundle(sources);
  write_file(bundle, bytes);
  write_file(source, including_source(bundle, bytes));
  constexpr std::string_view special_to_make = " #$";
  std::string dependencies = escaped(source, special_to_make) + ":";
  for (const fs::path& path : sources.read) dependencies += " " + escaped(path, special_to_make);
  write_file(depfile, dependencies + "\n");
}

}  // namespace
}  // namespace graft::onnx

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: precompile FOLDER BUNDLE SOURCE DEPFILE\n", stderr);
    return 2;
  }
  try {
    graft::onnx::precompile(argv[1], argv[2], argv[3], argv[4]);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
  return 0;
}
