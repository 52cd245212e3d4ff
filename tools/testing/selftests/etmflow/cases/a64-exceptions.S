// SPDX-License-Identifier: GPL-2.0
// An exception is an event of its own, at the preferred return address.
start:	nop
branch:	b.ne	target
next:	nop
	nop
target:	nop
load:	ldr	x0, [x1]
system:	mrs	x0, midr_el1
call:	svc	#0
after:	ret
vector:	nop
leave:	eret
hyp:	nop
	eret

// @case an N atom, then an interrupt
// @trace  sync start; atoms N; exception irq next; address vector el=1; atoms E; eret
// @trace  address next el=0
// @expect branch start..branch not-taken jump conditional
// @expect exception next -> vector interrupt number=14 el=0
// @expect branch vector..leave -> next eret el=1

// @case an E atom, then an interrupt
// @trace  sync start; atoms E; exception irq target; address vector el=1
// @or     unit ete; sync start; atoms E; exception irq target; context el=1; address vector
// @expect branch start..branch -> target jump
// @expect exception target -> vector interrupt

// @case a page fault leaves out the instruction that faults
// @trace  sync start; atoms E; exception data-fault load; address vector el=1
// @expect branch start..branch -> target
// @expect range target instructions=1
// @expect exception load -> vector fault number=12

// @case an emulated MRS returns to the next instruction
// @trace  sync start; atoms N; exception trap system; address vector el=1
// @trace  atoms E; eret; address call el=0; exception call after; address vector el=1
// @expect branch start..branch not-taken
// @expect range next..load
// @expect exception system -> vector fault number=3
// @expect branch vector..leave -> call eret
// @expect range call el=0
// @expect exception after -> vector syscall

// @case a system call includes the SVC, and ETE has no exception return packet
// @trace  sync start; atoms E; exception call after; address vector el=1
// @trace  atoms E; eret; address after el=0
// @or     unit ete; sync start; atoms E; exception call after; address vector el=1
// @trace  atoms E; address after el=0
// @expect branch start..branch -> target
// @expect range target..call
// @expect exception after -> vector syscall number=2
// @expect branch vector..leave -> after eret

// @case an interrupt at the target of an indirect branch
// @trace  sync after; atoms E; address next; exception irq next; address vector el=1
// @or     sync after; atoms E; exception irq next at-target; address vector el=1
// @expect branch after -> next return
// @expect exception next -> vector interrupt

// @case an interrupt before the vector's first instruction
// @trace  sync start; exception irq branch; address vector el=1
// @trace  exception fiq vector; address hyp el=2
// @or     sync start; exception irq branch; exception fiq vector at-target el=1; address hyp el=2
// @expect range start
// @expect exception branch -> vector number=14 el=0
// @expect exception vector -> hyp interrupt number=15 el=1

// @case the vector is reported though its level is not traced
// @trace  sync start el=1; exception irq branch; address hyp el=2
// @trace  on; address branch el=1; atoms E
// @expect range start el=1
// @expect exception branch -> hyp interrupt
// @expect gap trace_off
// @expect branch branch -> target el=1

// @case with only user space traced, an exception has no vector
// @trace  sync target; exception call after; on; address after context; atoms E; address start
// @expect range target..call
// @expect exception after -> ? syscall
// @expect gap trace_off
// @expect branch after -> start return
