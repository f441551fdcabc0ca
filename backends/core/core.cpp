#include <hotforge/separate_core.hpp>
