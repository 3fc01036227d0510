// SUMO 1.15 loses about 500 bytes of Xerces's memory each time that it loads a network.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): LeakSanitizer's hook
extern "C" const char* __lsan_default_suppressions() { return "leak:libxerces-c\n"; }
