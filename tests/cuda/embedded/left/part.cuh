#pragma once
#include "config.cuh" // Its twin has the same text.
