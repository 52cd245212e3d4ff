// SPDX-License-Identifier: GPL-2.0
// Finding the start of the trace, and the ways in which it breaks off.
start:	nop
call:	bl	leaf
back:	b	start
leaf:	ret

// @case a run of zeros that is too short is not a sync
// @trace  bytes 9a1234 zeros:10 80 f7
// @trace  sync start; atoms E
// @expect gap no_sync
// @expect branch start..call -> leaf call
// @expect lost no_sync bytes=15

// @case a long prefix with no sync is skipped
// @trace  bytes ff zeros:1099998 ff; sync start; atoms E
// @or     repeat 1000; repeat 100; bytes 80 zeros:9 80; end; end; sync start; atoms E
// @expect gap no_sync
// @expect branch start..call -> leaf call
// @expect lost no_sync bytes=1100000

// @case decoding starts afresh at each AUX record of one buffer
// @trace  sync start; atoms EE; bytes 9a02; aux hold
// @trace  sync back; atoms E; aux
// @expect branch start..call -> leaf call
// @expect branch leaf -> ? return
// @expect gap truncated
// @expect branch back -> start jump
// @expect lost truncated bytes=2

// @case no branch joins the two sides of a barrier
// @perf   per-thread
// @trace  sync start; atoms EE; barrier
// @trace  sync back periodic; atoms E
// @expect branch start..call -> leaf call
// @expect branch leaf -> ? return
// @expect gap overflow
// @expect branch back -> start jump

// @case each Trace On is a gap
// @trace  sync start; atoms E
// @trace  on; address leaf context; atoms E
// @trace  on; address back context; atoms E
// @trace  on; address start context; atoms E
// @expect branch start..call -> leaf call
// @expect gap trace_off
// @expect branch leaf -> ? return
// @expect gap trace_off
// @expect branch back -> start jump
// @expect gap trace_off
// @expect branch start..call -> leaf call

// @case a periodic sync, padding and events leave the flow whole
// @trace  sync start; atoms EE; address back; atoms E
// @or     sync start; atoms E; sync leaf periodic; atoms E; address back; atoms E
// @or     sync start; atoms EE; address back; async; info; address back; atoms E
// @or     sync start; atoms E; async; atoms E; address back; context same; atoms E
// @or     unit ete; ignore; ignore; sync start; atoms EE; event 5; address back; atoms E; ignore
// @or     unit ete TRCDEVARCH=0x47735a13
// @trace  sync start; atoms EE; instrumentation 0x8000000000000000; address back; atoms E
// @expect branch start..call -> leaf call
// @expect branch leaf -> back return
// @expect branch back -> start jump

// @case an overflow is a gap
// @trace  sync start; atoms EE; overflow; sync back; atoms E
// @expect branch start..call -> leaf call
// @expect branch leaf -> ? return
// @expect gap overflow
// @expect branch back -> start jump
// @expect lost overflow gaps=1

// @case a bad packet loses the trace up to the next sync
// @trace  sync start; atoms E; bytes 08; atoms E; address back; sync back periodic; atoms E
// @or     sync start; atoms E; bytes 0007; atoms E; sync back periodic; atoms E
// @or     sync start; atoms E; bytes 00000080; atoms E; sync back periodic; atoms E
// @or     sync start; atoms E; bytes 93; atoms E; sync back periodic; atoms E
// @expect maybe branch start..call -> leaf call
// @expect gap bad_packet
// @expect branch back -> start jump
// @expect lost bad_packet gaps=1

// @case code that is not mapped is a gap, and the branch into it is kept
// @trace  sync leaf; atoms E; address 0x700000; atoms NNE; address back; atoms E
// @expect branch leaf -> 0x700000 return
// @expect gap missing_image address=0x700000
// @expect branch back -> start jump
