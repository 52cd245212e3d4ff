// SPDX-License-Identifier: GPL-2.0
// Trace that does not fit the code. What came since the last good address may be withheld.
start:	nop
direct:	b	leaf
	nop
leaf:	ret
test:	b.ne	start
plain:	nop
onward:	b	.+4
loop:	b.ne	loop
	b	loop
zeros:	nop
	.inst	0
	b	start

	// It was a NOP when the trace was made.
patch:	b	start
	b.ne	patch

	// A long run of agreement.
spin:	nop
again:	ret
done:	b	done

// @case N on an unconditional direct branch
// @trace  sync start; atoms NE
// @expect gap wrong_image

// @case N on an unconditional indirect branch
// @trace  sync start; atoms ENE
// @expect maybe branch start..direct -> leaf; gap wrong_image

// @case N on a branch to the next instruction is tolerated
// @trace  sync plain; atoms NE
// @expect branch plain..onward not-taken; branch loop -> loop

// @case an atom while a target is due
// @trace  sync start; atoms EEE
// @expect maybe branch start..direct -> leaf; maybe branch leaf -> ?; gap wrong_image

// @case an address that is not due
// @trace  sync loop; atoms E; address start; atoms E
// @expect maybe branch loop -> loop; gap wrong_image; maybe branch start..direct -> leaf

// @case a sync that does not follow on from the last range
// @trace  sync test; atoms N; sync start periodic; atoms E
// @expect maybe branch test not-taken; gap wrong_image; maybe branch start..direct -> leaf

// @case a broadcast target that is not the branch's
// @trace  unit etm4 broadcast; sync start; atoms E; address test
// @expect gap wrong_image

// @case an exception outside its block
// @trace  sync start; exception irq test; address leaf
// @or     sync plain; exception irq start; address leaf
// @expect gap wrong_image

// @case a source address past an unconditional branch
// @trace  unit ete; sync start; source test
// @expect gap wrong_image

// @case a zero opcode
// @trace  sync zeros; atoms E
// @expect gap wrong_image

// @case a NOP that became a branch is caught, and decoding resumes
// @trace  sync patch; atoms NE; address spin
// @trace  repeat 2000; atoms E; address spin; end; atoms E; address done; atoms E
// @expect gap wrong_image
// @expect maybe branch spin..again -> spin times=2000
// @expect branch spin..again -> done; branch done -> done
// @expect lost wrong_image gaps=1

// @case a short run of agreement is not trusted
// @trace  sync start; atoms N; sync spin periodic; atoms E; address start; atoms N
// @expect gap wrong_image
