/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERF_TESTS_CS_ETM_SUITE_H
#define PERF_TESTS_CS_ETM_SUITE_H

#include "tests.h"

DECLARE_SUITE(cs_etm);

#endif /* PERF_TESTS_CS_ETM_SUITE_H */
