#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
board=armv9
source "$(dirname "$0")/upstream.sh"
