// The one file that holds the core, for main.cpp, which is built with HOTFORGE_SEPARATE_CORE.
#include <hotforge/separate_core.hpp>
