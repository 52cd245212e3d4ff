// SPDX-License-Identifier: GPL-2.0
// With the return stack, the flow is that of the same run encoded without it.
main:	bl	outer
done:	b	done
outer:	bl	inner
resume:	ret
inner:	nop
leave:	ret
swap:	blr	x30
again:	ret
first:	bl	swap
second:	blr	x30
vector:	eret

// @case predicted returns
// @trace  unit etm4; sync main; atoms EEE; address resume; atoms E; address done; atoms E
// @or     unit etm4 retstack; sync main; atoms EEEEE
// @or     unit etm4 retstack; sync main; atoms E E E E E
// @or     unit etm4 retstack; sync main; atoms EEE; sync resume periodic; atoms E
// @trace  address done; atoms E
// @expect branch main -> outer call; branch outer -> inner call
// @expect branch inner..leave -> resume return; branch resume -> done return
// @expect branch done -> done

// @case an address overrides the prediction, and pops nothing
// @trace  unit etm4 retstack; sync main; atoms EEE; address leave; atoms EEE
// @expect branch main -> outer; branch outer -> inner
// @expect branch inner..leave -> leave; branch leave -> resume; branch resume -> done
// @expect branch done -> done

// @case a BLR is predicted before it pushes
// @trace  unit etm4; sync first; atoms EE; address second; atoms E; address again
// @trace  atoms E; address vector; atoms E; eret; address done
// @or     unit etm4 retstack; sync first; atoms EEEEE; eret; address done
// @expect branch first -> swap call
// @expect branch swap -> second indirect-call; branch second -> again indirect-call
// @expect branch again -> vector return; branch vector -> done eret

// @case an exception return, a timestamp and an exception
// @trace  unit etm4 timestamps; sync main; atoms EE; exception irq leave; address vector
// @trace  atoms E; eret; address leave; timestamp 50; exception irq leave; address vector
// @trace  atoms E; eret; address leave; atoms E; address resume; atoms E; address done; atoms E
// @or     unit etm4 timestamps retstack; sync main; atoms EE; exception irq leave; address vector
// @trace  atoms E; eret; timestamp 50; exception irq leave at-target; address vector
// @trace  atoms E; eret; address leave; atoms EEE
// @expect branch main -> outer; branch outer -> inner; range inner
// @expect exception leave -> vector; branch vector -> leave eret
// @expect timestamp 50
// @expect exception leave -> vector; branch vector -> leave eret
// @expect branch leave -> resume; branch resume -> done; branch done -> done

// @case a Trace Info clears the stack after the pending pop
// @trace  unit etm4 retstack; sync main; atoms EEE; async; info; atoms E; address done; atoms E
// @expect branch main -> outer; branch outer -> inner
// @expect branch inner..leave -> resume; branch resume -> done; branch done -> done

// @case a predicted return before an exception is still popped
// @trace  unit etm4 retstack; sync main; atoms EEE; exception irq resume at-target
// @trace  address vector; atoms E; eret; address resume; atoms EE
// @or     unit etm4 retstack; sync main; atoms EEE; exception irq resume
// @trace  address vector; atoms E; eret; address resume; atoms EE
// @expect branch main -> outer; branch outer -> inner; branch inner..leave -> resume
// @expect exception resume -> vector; branch vector -> resume eret
// @expect branch resume -> done return; branch done -> done

// @case a call from before a sync returns by an address
// @trace  unit etm4 retstack; sync main; atoms E; sync outer periodic; atoms EEE
// @trace  address done; atoms E
// @expect branch main -> outer; branch outer -> inner
// @expect branch inner..leave -> resume; branch resume -> done; branch done -> done

// @case a return that the stack cannot predict is a gap
// @trace  unit etm4 retstack; sync main; atoms E; sync outer periodic; atoms EEE E
// @trace  sync done periodic; atoms E
// @expect branch main -> outer; branch outer -> inner; branch inner..leave -> resume
// @expect branch resume -> ? return
// @expect gap unknown_path
// @expect branch done -> done

// @case no prediction is made when the trace ends
// @trace  unit etm4 retstack; sync outer; atoms EE
// @expect branch outer -> inner; branch inner..leave -> ? return
