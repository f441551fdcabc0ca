// Code that is right only because the compiler sees one file at a time. The kernels are in edge_kernels.c, and what
// they call is in edge_callees.c. Each kernel takes a constant first.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

long TestsSumForOverflow(long step, long x);
long TestsStoredSumForOverflow(long step, long x);
long HasItsSumTested(long step, long x);
long TestsAbsoluteValue(long unused, long x);
long TestsPointerForWrap(long step, long x);
long WalksListByItsLinks(long unused, long length);
long ShiftsByTheWidth(long bits, long x);
long TestsConversion(long exponent, long x);
long TestsFastResultForNan(long unused, long x);
long HasFastResultTested(long unused, long x);
long DividesInTwoRoundingModes(long by, long x);

long PassesUnsetValue(long unused, long is_set);
long PassesNullWithNoLength(long unused, long length);
long PassesNullToNonnull(long unused, long is_null);
long PassesWithAnotherSign(long value, long unused);
long CallsWithoutPrototype(long value, long x);
long CallsWhatAnotherFileTakesForConst(long x, long unused);
long CallsBackThroughNothrow(long (*function)(long), long x);
long ReadsThroughConstView(long unused, long x);
long FreesIntoPool(long mark, long unused);
long ReadsTrailingArray(long count, long x);
long ReadsWholeWord(long length, long x);

long AsksForObjectSize(long unused, long x);
long AsksForReturnAddresses(long unused, long x);
long AsksForTopOfStack(long unused, long x);
long AllocatesInLoop(long bytes, long times);
long CountsUntilLongjmp(long count, long x);

long WaitsThroughGetter(long unused, long x);
long WaitsWithEmptyCall(long unused, long x);
long WorksUntilCancelled(long unused, long x);
long WaitsForEvent(long unused, long events);
/// Ends the wait of one of those four, once its loop has gone round. Call it on another thread.
void EndWait(void);

long PublishesInOrder(long unused, long x);
long WipesSecret(long bytes, long x);
long WipesLocalSecret(long bytes, long x);
long SumsThroughIterator(long unused, long count);

// These kernels are in two_definitions.cpp.
long CallsSecondVersion(long constant, long x);
long CallsThirdVersion(long constant, long x);

// These kernels are in edge_callees.c, and cannot be copied.
long HasTracePoint(long constant, long x);
long IsNaked(long constant, long x);
long HasAssemblyWithALabel(long constant, long x);

#ifdef __cplusplus
}
#endif
