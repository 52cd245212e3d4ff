// SPDX-License-Identifier: GPL-2.0
// T32 and A32: sizes, IT blocks and changes of instruction set.
	.syntax	unified
	.arch	armv7-a
	.thumb
start:	nop
wide:	ldr.w	r0, [r1, #0x770]
	it	eq
maybe:	bxeq	lr
zero:	cbz	r0, table
	nop
table:	tbb	[pc, r0]
block:	itte	eq
	moveq	r0, #1
inside:	moveq	r1, #1
last:	bne	start
cross:	blx	arm
pop:	pop	{r4, pc}
call:	svc	#0
after:	b	after

	.arm
	.balign	4
	.type	arm, %function
arm:	nop
exit:	bxne	lr
load:	ldr	pc, [r0]
vector:	subs	pc, lr, #4

	.org	0x400
	.thumb
middle:	bx	r0
	.org	0x11000
far:	bx	r0

// @case N on a return in an IT block is no error
// @trace  sync start; atoms NE
// @expect branch start..maybe not-taken return conditional t32 instructions=4
// @expect branch zero -> table conditional instructions=1

// @case an exception may return into an IT block
// @trace  sync block; exception irq inside; address vector el=1; atoms E; eret
// @trace  address inside el=0; atoms NE
// @expect range block..block+2 instructions=2; exception inside -> vector interrupt
// @expect branch vector -> inside eret a32
// @expect branch inside..last not-taken instructions=2; branch cross -> arm call

// @case an exception in the middle of a wide instruction ends the walk
// @trace  sync start; exception irq wide+2; address vector el=1
// @expect range start; exception wide -> vector

// @case calls and returns change the instruction set
// @trace  sync cross; atoms EE; address pop; atoms E; address load; atoms E; address call
// @trace  exception call after; address vector el=1
// @or     unit etm4 retstack; sync cross; atoms EEE; address load; atoms E; address call
// @trace  exception call after; address vector el=1
// @expect branch cross -> arm call t32; branch arm..exit -> pop return conditional a32
// @expect branch pop -> load return t32; branch load -> call indirect-jump a32
// @expect range call t32; exception after -> vector syscall

// @case every address form gives the same branches
// @trace  sync pop; atoms E; address table short1; atoms E; address middle short2
// @trace  atoms E; address far long32; atoms E; address table match
// @or     sync pop; atoms E; address table long64; atoms E; address middle long32 context
// @trace  atoms E; address far long64 context; atoms E; address table long32
// @or     unit ete; sync pop; source pop match; address table; source table short1
// @trace  address middle; source middle long32; address far; source far long64; address table
// @expect branch pop -> table; branch table -> middle indirect-jump
// @expect branch middle -> far; branch far -> table
