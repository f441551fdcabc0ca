#pragma once

/// The version of these headers as one number that `#if` can compare: 10,000 × major + 100 × minor + patch.
#define HOTFORGE_VERSION 300
