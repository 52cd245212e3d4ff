/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What an ETMv4 or ETE packet means, in words. */
#ifndef ETMF_AUXTRACE_PACKET_TEXT_H
#define ETMF_AUXTRACE_PACKET_TEXT_H

#include <stdio.h>

#include "core/packet.h"

/* @parser has just read @packet. Writes no newline. */
void etmf_packet__describe(const struct etmf_packet *packet, const struct etmf_parser *parser,
			   FILE *out);
/* The same with OpenCSD's names for the packet, which is at @bytes, and for its main fields. */
void etmf_packet__describe_like_opencsd(const struct etmf_packet *packet, const u8 *bytes,
					const struct etmf_parser *parser, FILE *out);

#endif /* ETMF_AUXTRACE_PACKET_TEXT_H */
