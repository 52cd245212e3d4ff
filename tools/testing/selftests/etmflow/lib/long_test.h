/* SPDX-License-Identifier: GPL-2.0 */
/* A test that may need more than the harness's 30 seconds under a sanitizer or an emulator. */
#ifndef LONG_TEST_H
#define LONG_TEST_H

#include "kselftest_harness.h"

#define LONG_TEST(name) TEST_F_TIMEOUT(engine, name, 500)

FIXTURE(engine){};

FIXTURE_SETUP(engine)
{
}

FIXTURE_TEARDOWN(engine)
{
}

#endif /* LONG_TEST_H */
