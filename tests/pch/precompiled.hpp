// Nearly every test includes these, so they are compiled once.
#include <doctest/doctest.h>

#include <filesystem>
#include <hotforge/hotforge.hpp>
#include <random>
#include <thread>

#include "fake.hpp"
