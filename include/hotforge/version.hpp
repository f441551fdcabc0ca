#pragma once

/// The version of these headers as one number that `#if` can compare: 10,000 × major + 100 × minor + patch. Version
/// 0.1.0 does not define it.
#define HOTFORGE_VERSION 200
