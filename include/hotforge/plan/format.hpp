#pragma once

#include <array>
#include <cstddef>
#include <hotforge/detail/base/text.hpp>
#include <hotforge/detail/base/text_table.hpp>
#include <hotforge/plan/layout.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace hotforge::plan {
namespace detail {

inline std::string NameOf(Layout::Kind kind) {
  constexpr std::array kNames{"kernel", "copy", "fill", "callback", "tuple", "sequence"};
  return kNames.at(static_cast<std::size_t>(kind));
}

inline std::string NameOf(Layout::Role role) {
  constexpr std::array kNames{"parameter", "result", "temporary"};
  return kNames.at(static_cast<std::size_t>(role));
}

inline bool IsInArena(const Layout::Buffer& buffer) {
  return buffer.role == Layout::Role::kTemporary && buffer.end_step > 0;
}

inline std::string Describe(const Layout& layout, const Layout::Step& step) {
  std::string text = std::string(2 * step.depth, ' ').append(step.label);
  const auto list = [&](std::string_view lead, const std::vector<std::size_t>& buffers) {
    for (const std::size_t& buffer : buffers) {
      text.append(&buffer == buffers.data() ? lead : ", ").append(layout.buffers[buffer].name);
    }
  };
  list(" <- ", step.reads);
  list(" -> ", step.writes);
  return text;
}

/// Escapes text for a quoted label, in which Graphviz still interprets backslashes and entities such as `&lt;`.
inline std::string GraphvizText(std::string_view raw) {
  std::string text;
  for (const char c : hotforge::detail::Escaped(raw)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
    if (c == '&') text += "amp;";
  }
  return text;
}

}  // namespace detail

/// Prints the order of the steps and the placement of the buffers as two tables, for people to read.
inline std::string FormatTable(const Layout& layout) {
  using std::to_string;
  hotforge::detail::TextTable steps({"step", "kind", "live bytes", "label <- reads -> writes"});
  for (std::size_t i = 0; i < layout.steps.size(); ++i) {
    const Layout::Step& step = layout.steps[i];
    steps.Add({to_string(i), detail::NameOf(step.kind), to_string(step.live_bytes), detail::Describe(layout, step)});
  }
  hotforge::detail::TextTable buffers({"role", "bytes", "offset", "steps", "buffer"});
  for (const Layout::Buffer& buffer : layout.buffers) {
    buffers.Add({detail::NameOf(buffer.role), to_string(buffer.bytes),
                 detail::IsInArena(buffer) ? to_string(buffer.offset) : "",
                 buffer.end_step > 0 ? to_string(buffer.first_step) + '-' + to_string(buffer.end_step - 1) : "unused",
                 buffer.name});
  }
  return layout.name + ", in " + std::string(layout.scheduler) + " order\n" + steps.ToString() + '\n' +
         buffers.ToString() + "\narena " + to_string(layout.arena_bytes) + " bytes; peak " +
         to_string(layout.peak_bytes) + "; unshared " + to_string(layout.unshared_bytes) + '\n';
}

/// Prints the layout for Graphviz's `dot`: steps are numbered boxes, buffers are ovals, and sequences are frames.
inline std::string FormatGraphviz(const Layout& layout) {
  using std::to_string;
  std::string dot = "digraph plan {\n";
  const auto label = [&dot](const std::string& first_line, const std::string& second_line) {
    dot.append("label=\"").append(detail::GraphvizText(first_line)).append("\\n").append(second_line) += '"';
  };
  label(layout.name, "arena " + to_string(layout.arena_bytes) + " bytes");
  for (std::size_t i = 0; i < layout.buffers.size(); ++i) {
    const Layout::Buffer& buffer = layout.buffers[i];
    dot.append("\nb").append(to_string(i)).append(" [");
    label(buffer.name, detail::NameOf(buffer.role) + ", " + to_string(buffer.bytes) + " bytes" +
                           (detail::IsInArena(buffer) ? std::string(" at ").append(to_string(buffer.offset)) : ""));
    dot += ']';
  }
  std::string edges;  // These come last, because an edge inside a frame would pull its buffer into that frame.
  std::size_t depth = 0;
  for (std::size_t i = 0; i < layout.steps.size(); ++i) {
    const Layout::Step& step = layout.steps[i];
    for (; depth > step.depth; --depth) dot += "\n}";
    const std::string node = std::string("s").append(to_string(i));
    const bool frame = step.kind == Layout::Kind::kSequence;
    dot.append(frame ? "\nsubgraph cluster_" : "\n").append(node).append(frame ? " { " : " [shape=box, ");
    label(to_string(i) + ": " + step.label, detail::NameOf(step.kind));
    frame ? void(++depth) : void(dot += ']');
    for (const std::size_t buffer : step.reads) edges.append("\nb").append(to_string(buffer) + " -> " + node);
    for (const std::size_t buffer : step.writes) edges.append("\n").append(node + " -> b" + to_string(buffer));
  }
  for (; depth > 0; --depth) dot += "\n}";
  return dot + edges + "\n}\n";
}

}  // namespace hotforge::plan
