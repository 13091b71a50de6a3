// All of graft's public interface.
//
//   const graft::Pack pack = graft::Pack::load(graft::onnx::dialect(), "std.cleanup");
//   graft::onnx::Model model = graft::onnx::Model::load("in.onnx");
//   graft::apply(pack, model);
//   model.save("out.onnx");
//
// Faults in rules and models are thrown as graft::Error.
#pragma once

#include <graft/check.hpp>
#include <graft/diagnostic.hpp>
#include <graft/host.hpp>
#include <graft/host_kit.hpp>
#include <graft/job.hpp>
#include <graft/onnx.hpp>
#include <graft/pack.hpp>
#include <graft/provenance.hpp>
#include <graft/query.hpp>
#include <graft/reload.hpp>
#include <graft/rewrite.hpp>
#include <graft/target.hpp>
