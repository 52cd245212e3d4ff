#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
board=juno
source "$(dirname "$0")/upstream.sh"
