// SPDX-License-Identifier: GPL-2.0
// M-profile: a handler returns by a branch to a magic value, and may chain to another.
	.syntax	unified
	.arch	armv8.1-m.main
	.thumb
start:	svc	#0
resume:	nop
jump:	b	start
tick:	nop
leave:	bx	lr
other:	pop	{pc}
while:	wls	lr, r0, out
body:	nop
repeat:	le	lr, body
out:	b	start

// @case Armv7-M and Armv8-M give the same flow
// @dump   TRCIDR2=4 TRCIDR1=0x4100f401
// @trace  sync start; exception 15 resume; address tick; atoms E; eret; address resume; atoms E
// @or
// @dump   TRCIDR2=4 TRCIDR1=0x4100f421
// @trace  sync start; exception 15 resume; address tick; atoms E; eret; address resume; atoms E
// @or
// @dump   TRCIDR2=4 TRCIDR1=0x4100f421
// @trace  sync start; exception 15 resume; address tick; atoms E; function-return; eret
// @trace  address resume; atoms E
// @expect range start; exception resume -> tick interrupt number=15
// @expect branch tick..leave -> resume
// @expect branch resume..jump -> start

// @case exceptions have their own numbers, of up to ten bits
// @dump   TRCIDR2=4
// @trace  sync start; exception 11 resume; address tick
// @trace  exception 3 leave; address other; exception 0x208 other; address tick
// @expect range start; exception resume -> tick syscall number=11
// @expect range tick; exception leave -> other fault number=3
// @expect exception other -> tick interrupt number=0x208

// @case a handler chains to another
// @dump   TRCIDR2=4
// @trace  sync tick; atoms E; eret; exception 14 0xffffffff
// @trace  address other; atoms E; eret; address resume; atoms E
// @expect branch tick..leave -> ? eret; gap trace_off
// @expect exception 0xfffffffe -> other interrupt number=14
// @expect branch other -> resume; branch resume..jump -> start

// @case low-overhead loops
// @dump   TRCIDR2=4
// @trace  sync while; atoms NEENE
// @expect branch while not-taken; branch body..repeat -> body times=2
// @expect branch body..repeat not-taken; branch out -> start
