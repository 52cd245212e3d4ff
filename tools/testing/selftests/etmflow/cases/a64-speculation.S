// SPDX-License-Identifier: GPL-2.0
// Only committed elements are reported.
start:	b.ne	one
	b	start
one:	b.ne	two
skip:	br	x0
two:	b.ne	start
	b	start

// @case cancels and mispredicts give the flow that ran
// @trace  sync start; atoms EEE
// @or     unit etm4 TRCIDR8=8; sync start; atoms EEE; commit 3
// @or     unit etm4 TRCIDR8=8; sync start; atoms ENE; address start; cancel 2; atoms EE; commit 3
// @or     unit etm4 TRCIDR8=8; sync start; atoms EN; mispredict; atoms E; commit 1; commit 2
// @or     unit etm4 TRCIDR8=8; sync start; atoms ENE; address two; cancel 1 mispredict
// @trace  atoms E; commit 3
// @or     unit etm4 TRCIDR8=8; sync start; atoms EE; mispredict atoms=N; commit 3
// @or     unit etm4 TRCIDR8=8; sync start; atoms EEN; mispredict atoms=E cancel=1; commit 3
// @or     unit etm4 TRCIDR8=8; sync start; atoms EENEN; mispredict atoms=E cancel=3; commit 3
// @or     unit etm4 TRCIDR8=8; sync start; atoms EEE; exception irq start; address two
// @trace  cancel 1; commit 3
// @expect branch start -> one; branch one -> two; branch two -> start

// @case elements beyond the greatest depth are committed, and the rest are not
// @trace  unit etm4 TRCIDR8=2; sync start; atoms EEEEN
// @or     unit etm4 TRCIDR8=2; sync start; atoms EEEEN; cancel 2
// @expect branch start -> one; branch one -> two; branch two -> start

// @case commits are carried only by cycle counts
// @trace  unit etm4 cycles cycles-commit TRCIDR8=32; sync start threshold=4
// @trace  atoms E; cycles 5 commit=1 format=3; atoms EE; cycles 19 commit=2 format=2
// @trace  atoms E; cycles 300 commit=1 format=1
// @or     unit etm4 cycles; sync start threshold=4
// @trace  atoms E; cycles 5 format=3; atoms EE; cycles 19 format=2; atoms E; cycles 300 format=1
// @expect branch start -> one; cycles 5
// @expect branch one -> two; branch two -> start; cycles 19
// @expect branch start -> one; cycles 300

// @case a cycle count's commit may be counted down from the greatest depth
// @trace  unit etm4 cycles cycles-commit TRCIDR8=30; sync start threshold=4
// @trace  atoms NENENENENENENENENENE; cycles 4 commit=18 format=2; cancel 2
// @expect branch start not-taken; branch start+4 -> start; branch start not-taken
// @expect branch start+4 -> start; branch start not-taken; branch start+4 -> start
// @expect branch start not-taken; branch start+4 -> start; branch start not-taken
// @expect branch start+4 -> start; branch start not-taken; branch start+4 -> start
// @expect branch start not-taken; branch start+4 -> start; branch start not-taken
// @expect branch start+4 -> start; branch start not-taken; branch start+4 -> start
// @expect cycles 4

// @case a cancel reaches back past a Trace Info
// @trace  sync start; atoms EEE
// @or     unit etm4 TRCIDR8=8; sync start; atoms EEN; async; info speculation=3
// @trace  cancel 1; commit 2; address start+16 context; atoms E; commit 1
// @expect branch start -> one; branch one -> two; branch two -> start

// @case commits of elements from before the first sync consume nothing
// @trace  unit etm4 TRCIDR8=8; sync start speculation=3 periodic; commit 3; atoms EE; commit 2
// @or     unit etm4 TRCIDR8=8; sync start speculation=3 periodic; atoms EEE; commit 5
// @expect branch start -> one; branch one -> two

// @case a timestamp outlives the elements around it
// @trace  unit etm4 timestamps TRCIDR8=8; sync start; atoms EN; timestamp 9; cancel 1
// @trace  atoms E; commit 2
// @expect branch start -> one; timestamp 9; branch one -> two

// @case a discard drops what was not committed
// @trace  unit etm4 TRCIDR8=8; sync start; atoms EEE; commit 1; discard
// @trace  on; address two context; atoms E; commit 1
// @expect branch start -> one; gap trace_off; branch two -> start

// @case a commit or a cancel of more than there is loses the trace up to the next sync
// @trace  unit etm4 TRCIDR8=8; sync start; atoms E; commit 5; atoms E; commit 1
// @trace  sync two periodic; atoms E; commit 1
// @or     unit etm4 TRCIDR8=8; sync start; atoms E; cancel 5; atoms E; commit 1
// @trace  sync two periodic; atoms E; commit 1
// @or     unit etm4 TRCIDR8=8; sync start; mispredict; atoms E; commit 1
// @trace  sync two periodic; atoms E; commit 1
// @expect maybe branch start -> one
// @expect gap bad_packet
// @expect branch two -> start
