#pragma once
#include "config.cuh" // Its twin has the very same text.
