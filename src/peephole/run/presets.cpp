#include "peephole/run/presets.h"

namespace peephole {

std::vector<Preset> presets() {
  return {
      {"default", "The declared defaults.", {}},
      {"traffic",
       "The memory also reads its own last action, as the signal is not shown. `manual` reads the "
       "ends of the outgoing roads.",
       {{"remember", "13,14,28,29"}, {"net.remember_action", true}, {"net.stack", 32}}},
      {"warehouse",
       "Items last 8 steps, so a short discount and short sequences serve. `manual` reads the "
       "items.",
       {{"remember", "49-72"}, {"net.cell", "gru"}, {"ppo.gamma", 0.95}, {"ppo.sequence", 16}}},
      {"tmaze",
       "Sequences and timescales for a corridor of up to about 50 steps. `manual` reads the cue.",
       {{"remember", "0"},
        {"net.memory", 32},
        {"net.timescale", 64},
        {"ppo.sequence", 64},
        {"ppo.learning_rate", 1e-3}}},
  };
}

}  // namespace peephole
