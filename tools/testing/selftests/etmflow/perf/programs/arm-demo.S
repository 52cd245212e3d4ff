// SPDX-License-Identifier: GPL-2.0
	.syntax	unified
	.arch	armv7-a
	.text

	.thumb
	.type	thumb_main, %function
thumb_main:
	movs	r0, #3
	mov.w	r1, #0x1000
	bl	thumb_leaf
	subs	r0, #1			// thumb_main+10
	bne	thumb_main
	blx	arm_leaf
	b	thumb_main		// thumb_main+18
	.size	thumb_main, . - thumb_main

	.type	thumb_leaf, %function
thumb_leaf:
	adds	r1, #1
	bx	lr
	.size	thumb_leaf, . - thumb_leaf

	.arm
	.type	arm_leaf, %function
arm_leaf:
	add	r1, r1, #1
	bx	lr
	.size	arm_leaf, . - arm_leaf
