// SPDX-License-Identifier: GPL-2.0
// Linked at the same address as a64-demo.S, with its branches elsewhere.
	.text
	.globl	spin
	.type	spin, %function
spin:	nop
	nop
	nop
	b	turn
	.size	spin, . - spin

	.type	turn, %function
turn:	nop
	b	spin
	.size	turn, . - turn
	.fill	32, 4, 0xd503201f
