// SPDX-License-Identifier: GPL-2.0
	.text
	.globl	_text
_text:	.quad	0
	.type	vector, %function
vector:	nop
	bl	schedule
	eret				// vector+8
	.size	vector, . - vector

	.type	schedule, %function
schedule:
	nop
	b	1f
1:	isb				// schedule+8
	ret
	.size	schedule, . - schedule
