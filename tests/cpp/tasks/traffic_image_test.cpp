#ifdef PEEPHOLE_HAS_SUMO
#include <gtest/gtest.h>

#include <map>
#include <vector>

#include "peephole/tasks/sumo/image_view.h"

namespace peephole::sumo {
namespace {

/// By row and column.
using Pixels = std::map<std::pair<std::size_t, std::size_t>, float>;

Pixels lit(const ImageView& view, const Road& road) {
  std::vector<float> image(view.side * view.side, -1);
  view.draw(road, image);
  Pixels pixels;
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (image[i] != 0) pixels[{i / view.side, i % view.side}] = image[i];
  }
  return pixels;
}

TEST(TrafficImages, ShowOnePixelForEachCarInViewAndTwoForTheSignal) {
  Road road;
  road.cars[0] = {.stage = Car::Stage::kDriving, .position = {38.4, 13}};
  road.cars[1] = {.stage = Car::Stage::kDriving, .position = {101.6, 70}};
  road.cars[2] = {.stage = Car::Stage::kArrived, .position = {50, 38.4}};
  EXPECT_EQ(lit(ImageView::of_junction(14), road),
            (Pixels{{{5, 5}, 192}, {{8, 5}, 64}, {{13, 7}, 255}}));
  road.signal = {.open = Approach::kLeft, .yellow_steps = 1};
  EXPECT_EQ(lit(ImageView::of_junction(84), road),
            (Pixels{{{33, 33}, 64}, {{51, 33}, 128}, {{82, 42}, 255}}));
  EXPECT_EQ(lit(ImageView::of_network(14), road),
            (Pixels{{{15, 9}, 64}, {{18, 9}, 128}, {{23, 11}, 255}, {{9, 26}, 255}}));
}

}  // namespace
}  // namespace peephole::sumo
#endif
