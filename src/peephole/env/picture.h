#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace peephole {

/// A task's whole scene as a person would be shown it, hidden parts included.
struct Picture {
  using Colour = std::array<std::uint8_t, 3>;

  struct Window {
    std::size_t top = 0, left = 0, height = 0, width = 0;

    [[nodiscard]] bool holds(std::size_t row, std::size_t column) const {
      return row >= top && row < top + height && column >= left && column < left + width;
    }
  };

  std::size_t height = 0;
  std::size_t width = 0;
  /// Row by row. Empty if the task has no picture.
  std::vector<Colour> pixels;
  /// Where the agent sees a part of the scene and nothing else, that part.
  Window seen;

  static Picture filled(std::size_t height, std::size_t width, Colour colour) {
    return {height, width, std::vector(height * width, colour)};
  }

  static double grey(Colour colour) { return (colour[0] + colour[1] + colour[2]) / 3.0; }

  /// What lies outside the picture is left out.
  void paint(const Window& box, Colour colour) {
    for (std::size_t row = box.top; row < std::min(height, box.top + box.height); ++row) {
      for (std::size_t column = box.left; column < std::min(width, box.left + box.width); ++column)
        pixels[(row * width) + column] = colour;
    }
  }

  /// A rod 4 pixels thick from a point, at `angle` radians clockwise from straight up.
  void paint_rod(double row, double column, double angle, std::size_t length, Colour colour) {
    for (std::size_t along = 0; along <= length; ++along) {
      const double top = row - 2 - (static_cast<double>(along) * std::cos(angle));
      const double left = column - 2 + (static_cast<double>(along) * std::sin(angle));
      if (top >= 0 && left >= 0)
        paint({static_cast<std::size_t>(top), static_cast<std::size_t>(left), 4, 4}, colour);
    }
  }
};

}  // namespace peephole
