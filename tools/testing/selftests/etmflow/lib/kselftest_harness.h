/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's harness, with time enough for a test under an emulator on a busy machine. */
#include <kselftest_harness.h>

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300
