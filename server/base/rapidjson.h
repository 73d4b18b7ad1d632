// RapidJSON. Its last release adds an offset to a null pointer to find that an empty buffer must
// grow, which is harmless, so that one check of the sanitizer is lifted inside it.
#pragma once

#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>
#ifdef __clang__
#pragma clang attribute pop
#endif
