/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WORK_H
#define WORK_H

/* Each eight rounds call first_mark() and then second_mark(), once. */
void work(unsigned int rounds);

#endif /* WORK_H */
