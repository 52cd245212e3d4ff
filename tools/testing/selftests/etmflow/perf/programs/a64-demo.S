// SPDX-License-Identifier: GPL-2.0
	.text
	.globl	main
	.type	main, %function
main:	mov	x0, #3
1:	bl	outer			// main+4
	subs	x0, x0, #1		// main+8
	b.ne	1b
	adr	x1, 2f			// main+16
	br	x1
2:	svc	#0			// main+24
	nop				// main+28
	b	main
	.size	main, . - main

	.type	outer, %function
outer:	nop
	bl	leaf
	ret				// outer+8
	.size	outer, . - outer

	.type	leaf, %function
leaf:	nop
	nop
	ret
	.size	leaf, . - leaf

	.type	atomic, %function
atomic:	.inst	0xd5233060		// tstart x0
	b	1f
1:	.inst	0xd503307f		// tcommit
	b	atomic
	.size	atomic, . - atomic
