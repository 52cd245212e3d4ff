// SPDX-License-Identifier: GPL-2.0
// A timestamp dates the instructions before it.
start:	b	block
block:	.rept	49
	nop
	.endr
half:	b	rest
rest:	.rept	49
	nop
	.endr
last:	b	start

// @case times between two timestamps are interpolated
// @perf   per-thread timed raw
// @trace  unit etm4 timestamps; sync start; atoms E; timestamp 1000000
// @trace  atoms EE; timestamp 2000000; aux time=3000000
// @expect branch start -> block; timestamp 1000000 measured time=1000000
// @expect branch block..half -> rest instructions=50 interpolated time=1500000
// @expect branch rest..last -> start instructions=50 measured time=2000000
// @expect timestamp 2000000 measured time=2000000

// @case timestamps that are all zero measure nothing
// @perf   per-thread timed raw
// @trace  unit etm4 timestamps; sync start; atoms E; timestamp 0; atoms EE; timestamp 0
// @trace  aux time=3000000
// @expect branch start -> block interpolated; maybe timestamp 0 interpolated
// @expect branch block..half -> rest interpolated; branch rest..last -> start interpolated
// @expect maybe timestamp 0 interpolated

// @case time does not go back when a timestamp does
// @perf   per-thread timed raw
// @trace  unit etm4 timestamps; sync start; atoms E; timestamp 5000; atoms E; timestamp 4000
// @trace  atoms E; timestamp 6000; aux time=7000
// @expect branch start -> block; timestamp 5000 time=5000
// @expect branch block..half -> rest time=5000; timestamp 4000 time=5000
// @expect branch rest..last -> start; timestamp 6000 time=6000

// @case a timestamp replaces only the bits that it has, until a Trace Info
// @trace  unit etm4 timestamps; sync start; atoms E; timestamp 0x7f00000000000001
// @trace  timestamp 0x7f00000000004000; timestamp 0x8000000000000000
// @trace  sync block periodic; timestamp 5; atoms E
// @expect branch start -> block; timestamp 0x7f00000000000001
// @expect timestamp 0x7f00000000004000; timestamp 0x8000000000000000; timestamp 5
// @expect branch block..half -> rest

// @case a marker with no timestamp gives no time
// @trace  unit ete timestamps markers; sync start; atoms E; marker; atoms E
// @expect branch start -> block untimed; branch block..half -> rest untimed

// @case markers and timestamps are paired in order
// @perf   per-thread timed raw
// @trace  unit ete timestamps markers; sync start; atoms E; marker; atoms E; marker; atoms E
// @trace  timestamp 1000; timestamp 2000; aux time=9000
// @or     unit ete timestamps markers; sync start; atoms E; marker; timestamp 1000
// @trace  atoms E; marker; timestamp 2000; atoms E; aux time=9000
// @expect branch start -> block; timestamp 1000 measured time=1000
// @expect branch block..half -> rest measured time=2000; timestamp 2000
// @expect branch rest..last -> start
