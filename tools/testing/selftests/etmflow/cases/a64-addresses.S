// SPDX-License-Identifier: GPL-2.0
// Addresses, contexts and atoms in all their forms.
start:	br	x0
near:	br	x0
	.org	0x1000
middle:	br	x0
	.org	0x21000
far:	br	x0
loop:	b.ne	loop
out:	b.eq	loop
	b	loop

// @case every address form gives the same branches
// @trace  sync start; atoms E; address near short1; atoms E; address middle short2
// @trace  atoms E; address far long32; atoms E; address far match
// @trace  atoms E; address middle match; atoms E; address far match
// @or     sync start; atoms E; address near long64; atoms E; address middle long64
// @trace  atoms E; address far long64; atoms E; address far long64
// @trace  atoms E; address middle long64; atoms E; address far long64
// @or     sync start; atoms E; address near short2; atoms E; address middle long32
// @trace  atoms E; address far long32; atoms E; address far short1
// @trace  atoms E; address middle long32; atoms E; address far long32
// @or     sync start; atoms E; address near long32 context; atoms E; address middle long64 context
// @trace  atoms E; address far context; atoms E; address far match
// @trace  atoms E; address middle match; atoms E; context; address far match
// @expect branch start -> near indirect-jump
// @expect branch near -> middle
// @expect branch middle -> far
// @expect branch far -> far
// @expect branch far -> middle
// @expect branch middle -> far

// @case every atom format
// @trace  sync loop; atoms EEEEEEEEEEEEEEEEEEEEEEEE EEEEEN ENENE NEEEE NEEE NENE ENEN EEN EN E
// @expect branch loop -> loop times=29 conditional
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out -> loop; branch loop -> loop times=3
// @expect branch loop not-taken; branch out -> loop; branch loop -> loop times=2
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out -> loop; branch loop -> loop
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out -> loop; branch loop -> loop
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out -> loop

// @case branch broadcast sends the targets of direct branches too
// @trace  unit etm4 broadcast
// @trace  sync loop; atoms E; address loop; atoms NE; address loop; atoms NNE; address loop
// @expect branch loop -> loop
// @expect branch loop not-taken; branch out -> loop
// @expect branch loop not-taken; branch out not-taken; branch out+4 -> loop

// @case a range keeps its thread and its level, and omitted fields keep their value
// @trace  unit etm4 contextid TRCIDR2=0x488; fork tid=101
// @trace  sync start id=100 vmid=7; atoms E; address near id=101; atoms E; address middle el=2
// @trace  atoms E; address far; context id=100; atoms E; address start
// @or     unit ete vmid; fork tid=101
// @trace  sync start vmid=100; atoms E; address near vmid=101; atoms E; address middle el=2
// @trace  atoms E; address far; context vmid=100; atoms E; address start
// @expect branch start -> near tid=100 el=0
// @expect branch near -> middle tid=101 el=0
// @expect branch middle -> far tid=101 el=2
// @expect branch far -> start tid=100 el=2
