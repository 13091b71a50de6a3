// Rewrites an MLIR file with graft's rules: graft-mlir OPERATORS PACK IN [OUT]
// OPERATORS is a file of `op` declarations. The time of the rewriting goes to standard error.
#include <chrono>

#include <llvm/Support/Format.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/PDL/IR/PDL.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

#include <graft/rewrite.hpp>

#include "adapter.hpp"

namespace {

graft::SourceFile read_source(const std::string& path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  if (!file) throw graft::Error("cannot read " + path + ": " + file.getError().message());
  return {path, (*file)->getBuffer().str()};
}

void rewrite(mlir::ModuleOp module, const graft::Dialect& dialect, const char* pack_name) {
  const auto start = std::chrono::steady_clock::now();
  const graft::Pack pack = graft::Pack::load(dialect, pack_name);
  std::uint64_t rewrites = 0;
  module.walk<mlir::WalkOrder::PreOrder>([&](mlir::func::FuncOp function) {
    graft_mlir::Adapter adapter(function.getBody());
    const graft::RunResult result = graft::apply(pack, adapter);
    llvm::errs() << graft::render(result.warnings);
    rewrites += result.rewrites;
    return mlir::WalkResult::skip();
  });
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  llvm::errs() << rewrites << " rewrites in " << llvm::format("%.4f", spent.count()) << " s\n";
}

void write(mlir::ModuleOp module, const char* path) {
  std::error_code error;
  llvm::raw_fd_ostream out(path, error);
  if (error) throw graft::Error(std::string("cannot write ") + path + ": " + error.message());
  module.print(out);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    llvm::errs() << "usage: graft-mlir OPERATORS PACK IN [OUT]\n";
    return 2;
  }
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context
      .loadDialect<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect, mlir::func::FuncDialect,
                   mlir::memref::MemRefDialect, mlir::pdl::PDLDialect, mlir::scf::SCFDialect>();
  context.allowUnregisteredDialects();
  llvm::SourceMgr sources;
  const mlir::SourceMgrDiagnosticHandler handler(sources, &context);
  try {
    const graft::Dialect dialect(read_source(argv[1]));
    const auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[3], sources, &context);
    if (!module) return 1;
    rewrite(*module, dialect, argv[2]);
    if (mlir::failed(mlir::verify(*module))) return 1;
    write(*module, argc == 5 ? argv[4] : "-");
  } catch (const graft::Error& error) {
    llvm::errs() << error.what();
    return 1;
  }
  return 0;
}
