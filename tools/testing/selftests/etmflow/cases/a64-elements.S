// SPDX-License-Identifier: GPL-2.0
// Q elements, source addresses and transactions.
start:	nop
	nop
third:	nop
one:	b.ne	start
two:	b.ne	start
three:	b.ne	leaf
	nop
leaf:	ret

	.arch_extension tme
begin:	tstart	x0
test:	cbnz	x0, failed
body:	b	finish
finish:	tcommit
ended:	b	begin
failed:	b	start

// @case a Q element over straight code is a range
// @trace  unit etm4 q; sync start; q 2 third short1; atoms E
// @or     unit etm4 q; sync start; q 2 third long32; atoms E
// @or     unit ete q; sync start; q 2; address third; atoms E
// @expect branch start..one -> start

// @case a Q element with an uncertain path is a gap with a count
// @trace  unit etm4 q; sync start; q 300 three short2; atoms E
// @or     unit etm4 q; sync three; on; address start context; q 300 three match; atoms E
// @or     unit ete q; sync start; q 300; address three context; atoms E
// @expect gap unknown_path instructions=300
// @expect branch three -> leaf

// @case a Q element with no count is a gap
// @trace  unit etm4 q; sync start; atoms N; q unknown; address three; atoms E
// @expect branch start..one not-taken
// @expect gap unknown_path
// @expect branch three -> leaf

// @case a source address stands for N atoms and one E
// @trace  unit ete; sync start; atoms NNEE; address start
// @or     unit ete; sync start; source three short1; source leaf short2; address start
// @or     unit ete; sync start; atoms N; source three long32; source leaf long64; address start
// @or     unit ete TRCIDR8=4; sync start; source one; cancel 1; source three; atoms E
// @trace  address start; commit 2
// @expect branch start..one not-taken; branch two not-taken; branch three -> leaf
// @expect branch leaf -> start return

// @case a source address may match an earlier address
// @trace  unit ete; sync start; source one; source one match; source two; source one match
// @expect branch start..one -> start times=2
// @expect branch start..one not-taken; branch two -> start; branch start..one -> start

// @case a transaction that commits is reported
// @trace  unit ete; sync begin; atoms E; tstart; atoms NEE; tcommit; atoms E
// @or     unit ete TRCIDR8=8; sync begin; atoms E; tstart; atoms NEE; tcommit; atoms E; commit 6
// @or     unit ete TRCIDR8=8 TRCIDR0=0x68000ea1
// @trace  sync begin; atoms E; tstart; atoms NEE; tcommit; atoms E; commit 5
// @expect range begin
// @expect transaction start
// @expect branch test not-taken; branch body -> finish; branch finish..ended -> begin
// @expect transaction commit
// @expect range begin

// @case what a failed transaction ran is not reported
// @trace  unit ete; sync begin; atoms E; tstart; atoms NE; tfail; address test; atoms EE
// @expect range begin
// @expect transaction start; transaction fail; gap trace_off
// @expect branch test -> failed; branch failed -> start

// @case a trace that begins inside a transaction that fails
// @trace  unit ete; sync body transaction periodic; atoms E; tfail; address test; atoms E
// @expect maybe transaction start; transaction fail; maybe gap trace_off
// @expect branch test -> failed
