// hotforge-step runs one step of the code generator on a .ll file; see README.md.
#include <llvm/IR/Verifier.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>

#include <cstdlib>
#include <hotforge/cpu/detail/convention.hpp>

#include "exchange/names.hpp"
#include "import/parse.hpp"
#include "steps.hpp"

namespace hotforge::cpu::detail {
namespace {

namespace cl = llvm::cl;

/// Holds the command line. Only one may exist, since LLVM registers each flag.
struct Flags {
  cl::OptionCategory category{"Options"};
  cl::cat ours{category};
  cl::opt<std::string> step{cl::Positional, ours, cl::desc("STEP")};
  cl::opt<std::string> file{cl::Positional, ours, cl::desc("FILE.ll"), cl::init("-")};
  cl::opt<std::string> cpu{"cpu", ours, cl::desc("The processor, if not this one")};
  cl::opt<std::string> result{"result", ours, cl::desc("void, i64, pointer, span or object"), cl::init("void")};
  cl::list<std::string> parameters{"parameters", ours, cl::CommaSeparated,
                                   cl::desc("Types and constants, as in pointer,i64=7,span=abc")};
  cl::list<std::string> graphs{"graph", ours, cl::desc("ARGUMENT:GLOBAL says that the argument points to that node")};
  cl::opt<std::size_t> budget{"budget", ours, cl::desc("max_specialized_instructions"),
                              cl::init(Options().max_specialized_instructions)};
  cl::list<std::string> hot{"hot", ours, cl::CommaSeparated, cl::desc("NODE:OFFSET is a hot cell of the last graph")};
  cl::opt<bool> sample{"sample", ours, cl::desc("Let code that is over its budget sample its paths")};
  cl::opt<bool> after_checks{"after-checks", ours, cl::desc("Choose unrolling as after the overlap checks")};
};

void Expect(bool holds, const llvm::Twine& otherwise) {
  if (!holds) Require(absl::InvalidArgumentError(otherwise.str()));
}

ValueType TypeNamed(llvm::StringRef name) {
  using Form = ValueType::Form;
  const std::map<llvm::StringRef, ValueType> types{{"void", {}},
                                                   {"i64", {Form::kScalar, ElementType::kI64}},
                                                   {"pointer", {Form::kPointer}},
                                                   {"span", {Form::kSequence}},
                                                   {"object", {Form::kObject}}};
  Expect(types.contains(name), "there is no type " + name + "; --help lists them");
  return types.at(name);
}

/// A parameter that `--parameters` has not declared is an object.
void DeclareAtLeast(Request& request, std::size_t parameters) {
  const std::size_t count = std::max(request.slots.size(), parameters);
  request.declaration.parameters.resize(count, {TypeNamed("object")});
  request.arguments.resize(count);
  request.slots.resize(count);
}

void SetConstant(Request& request, std::size_t parameter, SlotValue slot) {
  DeclareAtLeast(request, parameter + 1);
  request.declaration.parameters[parameter].keyed = Keyed::kValue;
  request.arguments[parameter].is_constant = true;
  request.arguments[parameter].is_graph = !slot.facts.empty();
  request.slots[parameter] = std::move(slot);
}

void AddParameter(Request& request, llvm::StringRef text) {
  const auto [type, value] = text.split('=');
  request.declaration.parameters.push_back({TypeNamed(type)});
  request.arguments.emplace_back();
  request.slots.emplace_back();
  if (!text.contains('=')) return;
  SlotValue slot{.count = static_cast<std::int64_t>(value.size())};
  if (std::int64_t number = 0; type == "i64") {
    Expect(!value.getAsInteger(10, number), value + " is no number");
    request.arguments.back().scalar = static_cast<std::uint64_t>(number);
    slot = {std::string(reinterpret_cast<const char*>(&number), sizeof number)};
  }
  SetConstant(request, request.slots.size() - 1, std::move(slot));
}

void FillRequest(Job& job, const Flags& flags) {
  llvm::Module& module = *job.workspace.module;
  job.request.declaration.result = TypeNamed(flags.result);
  for (const std::string& parameter : flags.parameters) AddParameter(job.request, parameter);
  std::size_t parameter = 0;
  for (const llvm::StringRef graph : flags.graphs) {
    const auto [position, name] = graph.split(':');
    llvm::GlobalVariable* root = module.getNamedGlobal(name);
    Expect(!position.getAsInteger(10, parameter) && root != nullptr, "--graph=" + graph + " must name a global");
    SetConstant(job.request, parameter, Require(job.nodes.Describe(*root)));
  }
  for (const llvm::StringRef cell : flags.hot) {
    const auto [node, offset] = cell.split(':');
    hotforge::detail::HotCell hot;
    Expect(!flags.graphs.empty() && !node.getAsInteger(10, hot.node) && !offset.getAsInteger(10, hot.offset),
           "--hot=" + cell + " needs two numbers, and a graph");
    job.request.arguments[parameter].hot_cells.push_back(hot);
  }
  job.request.may_sample = flags.sample;
  const llvm::Function* adapter = module.getFunction(kAdapterName);
  if (adapter == nullptr) return;
  const std::size_t for_result = PassesByValue(job.request.declaration.result.form) ? 0 : 1;
  Expect(job.request.slots.size() + for_result <= adapter->arg_size(), "@hotforge_entry has too few parameters");
  // The specializer counts on a declaration of every parameter.
  if (!flags.graphs.empty()) DeclareAtLeast(job.request, adapter->arg_size() - for_result);
}

void RunStep(const Flags& flags) {
  std::string names;
  for (const auto& [name, step] : Steps()) names += "\n  " + name;
  Expect(Steps().contains(flags.step), "there is no step '" + flags.step + "'; the steps are:" + names);
  const auto file = llvm::MemoryBuffer::getFileOrSTDIN(flags.file);
  Expect(static_cast<bool>(file), "cannot read " + flags.file);
  const std::string code = (*file)->getBuffer().str();

  const Options options{.max_specialized_instructions = flags.budget};
  const Target target = Require(DescribeTarget(flags.cpu, {}));
  Workspace workspace(target, options);
  Require(Parse(workspace, code));
  workspace.SetTarget();
  Job job{.target = target, .options = options, .workspace = workspace, .after_checks = flags.after_checks};
  job.request.kind = Request::Kind::kModule;
  job.request.code = code;
  job.request.function = "kernel";
  FillRequest(job, flags);
  Steps().at(flags.step)(job);
  Require(workspace.Diagnosed());
  if (workspace.module) PrintModule(*workspace.module);
}

}  // namespace

void Require(const absl::Status& status) {
  if (status.ok()) return;
  llvm::errs() << status.ToString() << '\n';
  std::exit(1);
}

void PrintModule(const llvm::Module& module) {
  llvm::outs() << module;
  if (llvm::verifyModule(module, &llvm::errs())) Require(absl::InternalError("the step left an invalid module"));
}

}  // namespace hotforge::cpu::detail

int main(int argc, char** argv) {
  hotforge::cpu::detail::Flags flags;
  llvm::cl::HideUnrelatedOptions(flags.category);
  llvm::cl::ParseCommandLineOptions(argc, argv, "Runs one step of Hotforge's code generator\n");
  hotforge::cpu::detail::RunStep(flags);
}
