#include "arrow_stream.h"
#include "bindings.h"
#include "peephole/log/data_frame.h"
#include "peephole/log/series_reader.h"

namespace peephole::python {
namespace {

using namespace nb::literals;

template <typename T>
using CellArray = nb::ndarray<const T, nb::ndim<1>, nb::c_contig>;

template <typename T>
auto cells_of(std::vector<T> Series::* values) {
  return [values](const Series& series) {
    return nb::ndarray<nb::numpy, const T>((series.*values).data(), {(series.*values).size()});
  };
}

void bind_series(nb::module_& module) {
  nb::enum_<Series::Type>(module, "SeriesType")
      .value("REAL", Series::Type::kReal)
      .value("INTEGER", Series::Type::kInteger)
      .value("TIME", Series::Type::kTime)
      .value("NAME", Series::Type::kName);
  nb::class_<Series>(module, "Series")
      .def_static(
          "of_names",
          [](std::string name, const CellArray<std::int32_t>& codes,
             std::vector<std::string> labels) {
            return Series{.name = std::move(name),
                          .type = Series::Type::kName,
                          .codes = {codes.data(), codes.data() + codes.size()},
                          .labels = std::move(labels)};
          },
          "name"_a, "codes"_a, "labels"_a, "A missing name has the code -1.")
      .def_static(
          "of_times",
          [](std::string name, const CellArray<std::int64_t>& ticks, std::int64_t ticks_per_second,
             const CellArray<double>& seconds) {
            return Series{.name = std::move(name),
                          .type = Series::Type::kTime,
                          .reals = {seconds.data(), seconds.data() + seconds.size()},
                          .integers = {ticks.data(), ticks.data() + ticks.size()},
                          .ticks_per_second = ticks_per_second};
          },
          "name"_a, "ticks"_a, "ticks_per_second"_a, "seconds"_a,
          "A missing time is the least integer.")
      .def_ro("name", &Series::name)
      .def_ro("type", &Series::type)
      .def_ro("labels", &Series::labels)
      .def_prop_ro("reals", cells_of(&Series::reals))
      .def_prop_ro("integers", cells_of(&Series::integers))
      .def_prop_ro("codes", cells_of(&Series::codes))
      .def("as_names", &Series::as_names);
}

void bind_series_reader(nb::module_& module) {
  using Use = SeriesReader::Use;
  nb::enum_<Use>(module, "Use")
      .value("VALUE", Use::kValue)
      .value("QUANTITY", Use::kQuantity)
      .value("TIME", Use::kTime)
      .value("ACTION", Use::kAction)
      .value("ID", Use::kId)
      .value("CATEGORY", Use::kCategory);
  nb::class_<Notation>(module, "Notation")
      .def(nb::init<char, std::vector<std::string>, bool>(), "decimal"_a, "missing"_a,
           "codes_are_names"_a);
  nb::class_<SeriesReader>(module, "SeriesReader")
      .def(nb::init<std::string, Use, Notation, bool>(), "name"_a, "use"_a, "notation"_a,
           "keep_texts"_a)
      .def(
          "is_number",
          [](const SeriesReader& reader, std::string_view text) { return reader.is_number(text); },
          "text"_a)
      .def("next_source", &SeriesReader::next_source)
      .def_prop_ro("must_read_again", &SeriesReader::must_read_again)
      .def(
          "finish",
          [](SeriesReader& reader) {
            std::vector<std::string> warnings;
            Series series = reader.finish(warnings);
            return std::pair(std::move(series), std::move(warnings));
          },
          "The series, and warnings.");
  module.def(
      "read_arrow_stream",
      [](const nb::capsule& stream, const std::vector<SeriesReader*>& readers, std::size_t earlier,
         std::size_t threads) { return read_arrow_stream(stream, readers, earlier, threads); },
      "stream"_a, "readers"_a, "earlier"_a, "threads"_a,
      nb::sig(
          "def read_arrow_stream(stream: object, readers: "
          "collections.abc.Sequence[SeriesReader], earlier: int, threads: int) -> tuple[int, str]"),
      "The rows read, and the message of an error that stopped it.");
  module.def(
      "is_numeral",
      [](std::string_view text, char decimal, bool flags) {
        return Numeral::parse(text, decimal) || (flags && Numeral::parse_flag(text));
      },
      "text"_a, "decimal"_a, "flags"_a);
}

}  // namespace

void bind_log(nb::module_& module) {
  bind_series(module);
  bind_series_reader(module);
  nb::class_<DataFrame>(module, "DataFrame")
      .def(nb::init<>())
      .def_ro("columns", &DataFrame::columns)
      .def(
          "add_column",
          [](DataFrame& frame, Series& series) { frame.columns.push_back(std::move(series)); },
          "series"_a, "It empties `series`.")
      .def(
          "add_source",
          [](DataFrame& frame, std::string name, std::size_t rows, std::size_t first_number) {
            frame.sources.push_back({std::move(name), rows, first_number});
          },
          "name"_a, "rows"_a, "first_number"_a)
      .def("place", &DataFrame::place, "row"_a)
      .def_static("require_rows", &DataFrame::require_rows, "rows"_a);
}

}  // namespace peephole::python
