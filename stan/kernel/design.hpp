// The predictors, as bencox.sampling.design_file writes them: in single precision, and once more
// rounded to 16 bits. Rows are sorted into risk sets, and columns are cut into panels.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bencox {

constexpr int kRowGroup = 8;       // divides the rows of a block
constexpr int kStripColumns = 64;  // divides the columns of a panel
constexpr int kMostPanels = 4, kMostBlockRows = 64;

// Mapped, not read, so that chains on one machine share one copy, in memory and in cache.
inline const float* map_file(const std::string& path, std::size_t bytes) {
  const int file = open(path.c_str(), O_RDONLY);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0 || std::size_t(status.st_size) != bytes)
    throw std::runtime_error("the design file " + path + " is missing or has the wrong size");
  int flags = MAP_SHARED;
#if defined(MAP_POPULATE)  // Linux can map all pages at once
  flags |= MAP_POPULATE;
#endif
  void* mapped = mmap(nullptr, bytes, PROT_READ, flags, file, 0);
  close(file);
  if (mapped == MAP_FAILED) throw std::runtime_error("cannot map the design file " + path);
  return static_cast<const float*>(mapped);
}

struct Design {
  Design(const std::vector<int>& path, const std::vector<int>& layout,
         const std::vector<std::vector<int>>& risk_sets)
      : rows(risk_sets[0].size()),
        panels(layout[0]),
        width(layout[1]),
        block_rows(layout[2]),
        fused(layout[3]),
        threads(std::min(layout[4], panels)),
        direction_count(layout[5]),
        patient_columns(layout[6]),
        event(risk_sets[0]),
        events_closed(risk_sets[1]),
        starts_stratum(risk_sets[2]) {
    if (panels > kMostPanels || block_rows > kMostBlockRows || block_rows % kRowGroup ||
        width % kStripColumns)
      throw std::runtime_error("the design's tiling does not suit the kernel");
    if (risk_sets.size() > 3) {
      first_event = risk_sets[3], end_event = risk_sets[4];
      for (int i = 0; i < rows; ++i) {
        if (event[i]) event_rows.push_back(i);
        if (risk_sets[5][i] > 1) ties.emplace_back(first_event[i], risk_sets[5][i]);
      }
    }
    if (fused && !plain()) throw std::runtime_error("only the plain likelihood has a fused pass");
    // The file runs (exact, units, rounded, directions, by_patient).
    const std::size_t cells = offset(panels, 0), of_directions = std::size_t(columns()) * padded_directions();
    const std::size_t of_patients = 2 * std::size_t(padded_rows()) * patient_columns;
    exact = map_file({path.begin(), path.end()}, 6 * cells + 4 * (columns() + of_directions + of_patients));
    units = exact + cells;
    rounded = reinterpret_cast<const std::int16_t*>(units + columns());
    directions = reinterpret_cast<const float*>(rounded + cells);
    by_patient = directions + of_directions;
  }

  bool plain() const { return first_event.empty(); }
  int columns() const { return panels * width; }
  int padded_rows() const { return (rows + block_rows - 1) / block_rows * block_rows; }
  int padded_directions() const { return (direction_count + kRowGroup - 1) / kRowGroup * kRowGroup; }

  // Both copies run [panel][row][column], padded with zeros to whole blocks.
  std::size_t offset(int panel, int row) const {
    return (std::size_t(panel) * padded_rows() + row) * width;
  }

  const int rows, panels, width, block_rows;
  const bool fused;
  const int threads, direction_count, patient_columns;
  const std::vector<int> event, events_closed, starts_stratum;
  std::vector<int> first_event, end_event, event_rows;  // see intervals.hpp
  std::vector<std::pair<int, int>> ties;  // for Efron's weights: the first event, and how many
  const float *exact, *units;  // a rounded cell, as tiles.hpp unpacks it, is in its column's units
  const std::int16_t* rounded;
  const float *directions, *by_patient;  // see directions.hpp, and native/patient_space.hpp
};

}  // namespace bencox
