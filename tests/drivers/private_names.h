// A shared object that binds names of the C library in its own way. Each kernel takes a constant first.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

long CallsOwnExp(long constant, long x);
long CallsOwnExpOfFloats(long constant, long x);
long CallsOwnTanh(long constant, long x);
long CallsOwnFmod(long constant, long x);
long CallsOwnLdexp(long constant, long x);
long CallsWrappedLog(long constant, long x);
long CountsOwnMemcpy(long constant, long bytes);
long CountsOwnMalloc(long bytes, long x);
long CountsOwnRealloc(long old_block, long bytes);
long CountsOwnPrintf(long is_short, long x);

#ifdef __cplusplus
}
#endif
