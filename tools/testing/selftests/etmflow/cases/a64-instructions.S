// SPDX-License-Identifier: GPL-2.0
// Which instructions get an atom.
	.arch	armv8.5-a
start:	wfi
	wfe
sync:	isb
	dsb	sy
jump:	b	zero
zero:	cbz	x0, bit
bit:	tbnz	w0, #3, hinted
hinted:	.inst	0x54000050	// bc.eq cmp
	nop
cmp:	.inst	0xf4c10040	// cbeq x0, x1, auth
	nop
auth:	braa	x0, x1
call:	blraaz	x2
return:	retab
leave:	eretaa

// @case WFI and WFE get an atom only if TRCIDR2 says so
// @trace  sync start; atoms EE
// @or     unit etm4 waits; sync start; atoms EEEE
// @or     unit ete waits; sync start; atoms EEEE
// @expect branch start..jump -> zero jump unconditional instructions=5

// @case conditional branches of every kind
// @trace  unit ete; sync zero; atoms EEEE
// @expect branch zero -> bit conditional; branch bit -> hinted conditional
// @expect branch hinted -> cmp conditional; branch cmp -> auth conditional

// @case authenticated branches
// @trace  unit ete; sync auth; atoms E; address call; atoms E; address return
// @trace  atoms E; address leave; atoms E; address start
// @expect branch auth -> call indirect-jump; branch call -> return indirect-call
// @expect branch return -> leave return; branch leave -> start eret
