#include "peephole/env/feature.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "peephole/core/error.h"

namespace peephole {

Feature Feature::real(std::string name, double low, double high, std::size_t bins) {
  const double width = (high - low) / static_cast<double>(bins);
  // Three digits of a bin's width.
  const double scale = std::pow(10.0, 2 - std::floor(std::log10(width)));
  std::vector<double> edges;
  for (std::size_t edge = 1; edge < bins && width > 0; ++edge) {
    // Adding 0 turns -0 into 0.
    edges.push_back((std::round((low + (width * static_cast<double>(edge))) * scale) / scale) +
                    0.0);
  }
  return real(std::move(name), std::move(edges));
}

Feature Feature::real(std::string name, std::vector<double> edges) {
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return {.name = std::move(name), .edges = std::move(edges)};
}

Feature Feature::whole(std::string name, std::size_t count, std::int64_t first) {
  return {std::move(name), Kind::kWhole, {}, first, numerals(count, first)};
}

Feature Feature::named(std::string name, std::vector<std::string> labels, std::int64_t first) {
  return {std::move(name), Kind::kNamed, {}, first, std::move(labels)};
}

std::uint32_t Feature::level(double value) const {
  if (kind == Kind::kReal && !std::isnan(value)) {
    return static_cast<std::uint32_t>(std::ranges::lower_bound(edges, value) - edges.begin());
  }
  const double offset = value - static_cast<double>(first);
  if (offset < 0 || offset >= static_cast<double>(labels.size()) || offset != std::floor(offset)) {
    fail("{} cannot be {}", name, value);
  }
  return static_cast<std::uint32_t>(offset);
}

std::string Feature::text(std::size_t level) const {
  if (kind != Kind::kReal) return labels[level];
  if (edges.empty()) return "any";
  if (level == 0) return fmt::format("up to {}", edges.front());
  if (level == edges.size()) return fmt::format("above {}", edges.back());
  return fmt::format("{} to {}", edges[level - 1], edges[level]);
}

std::vector<double> quantile_edges(std::span<const float> sorted, std::size_t bins) {
  const auto rank = [&](double edge) {
    return std::ranges::upper_bound(sorted, edge) - sorted.begin();
  };
  const auto slack = static_cast<std::ptrdiff_t>(sorted.size() / bins / 4);
  const auto rounded = [&](double exact) {
    for (int digits = 3; digits < 10; ++digits) {
      const double step = std::pow(10.0, std::floor(std::log10(std::abs(exact))) + 1 - digits);
      // Rounding down would put the value itself, which may be a frequent one, above its edge.
      for (const double near : {exact, exact + (step / 2)}) {
        const double edge = std::stod(fmt::format("{:.{}g}", near, digits));
        if (std::abs(rank(edge) - rank(exact)) <= slack && rank(edge) > 0 &&
            (rank(edge) < std::ssize(sorted) || sorted.front() == sorted.back())) {
          return edge;
        }
      }
    }
    return exact;
  };
  // An edge at the greatest value would have nothing above it.
  const auto greatest = std::ranges::lower_bound(sorted, sorted.back());
  const float highest = greatest == sorted.begin() ? sorted.back() : *(greatest - 1);
  std::vector<double> edges;
  for (std::size_t edge = 1; edge < bins; ++edge)
    edges.push_back(rounded(std::min(sorted[sorted.size() * edge / bins], highest)));
  return edges;
}

std::string value_name(const Part& part, std::size_t element) {
  const std::string name = part.path.empty() ? "x" : fmt::format("{}", fmt::join(part.path, "."));
  const bool numbered = std::isdigit(static_cast<unsigned char>(name[0])) != 0;
  return (numbered ? "x" : "") + name + (part.width() > 1 ? fmt::format("[{}]", element) : "");
}

bool is_plain(std::string_view text) {
  return !text.empty() && std::string_view("=+-@\t\r").find(text[0]) == std::string_view::npos;
}

std::vector<std::string> column_names(std::vector<std::string> names) {
  std::set<std::string> taken{"episode", "step", "action", "reward", "terminal", "propensity"};
  // Readers of tables take names that differ only in case for the same.
  const auto folded = [](std::string name) {
    for (char& letter : name)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return name;
  };
  for (std::string& name : names) {
    while (!is_plain(name) || name.starts_with("action[") || !taken.insert(folded(name)).second)
      name.insert(0, "x_");
  }
  return names;
}

std::vector<std::string> column_names(std::span<const Feature> features) {
  std::vector<std::string> names(features.size());
  std::ranges::transform(features, names.begin(), &Feature::name);
  return column_names(std::move(names));
}

std::vector<std::string> numerals(std::size_t count, std::int64_t first) {
  std::vector<std::string> texts(count);
  for (std::string& text : texts) text = std::to_string(first++);
  return texts;
}

}  // namespace peephole
