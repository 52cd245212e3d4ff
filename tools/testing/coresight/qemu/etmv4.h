/* SPDX-License-Identifier: GPL-2.0 */
/* The programmers' model of ETMv4, which ETE keeps. */
#ifndef CS_ETMV4_H
#define CS_ETMV4_H

#include "source.h"

#define TRCPRGCTLR 0x004
#define TRCSTATR 0x00c
#define TRCCONFIGR 0x010
#define TRCTSCTLR 0x030
#define TRCSYNCPR 0x034
#define TRCCCCTLR 0x038
#define TRCBBCTLR 0x03c
#define TRCTRACEIDR 0x040
#define TRCVICTLR 0x080
#define TRCVIIECTLR 0x084
#define TRCVISSCTLR 0x088
#define TRCSEQEVR(n) (0x100 + 4 * (n))
#define TRCSEQRSTEVR 0x118
#define TRCSEQSTR 0x11c
#define TRCCNTRLDVR(n) (0x140 + 4 * (n))
#define TRCCNTCTLR(n) (0x150 + 4 * (n))
#define TRCCNTVR(n) (0x160 + 4 * (n))
#define TRCIDR8 0x180
#define TRCIDR(n) (0x1e0 + 4 * (n)) /* 0 to 7 */
#define TRCRSCTLR(n) (0x200 + 4 * (n))
#define TRCSSCCR0 0x280
#define TRCSSCSR0 0x2a0
#define TRCACVR(n) (0x400 + 8 * (n))
#define TRCACATR(n) (0x480 + 8 * (n))
#define TRCCIDCVR0 0x600
#define TRCVMIDCVR0 0x640
#define TRCCIDCCTLR0 0x680
#define TRCVMIDCCTLR0 0x688

/* Sets the ID registers that count the resources of etmv4_filter.c. */
void cs_etmv4__reset_resources(struct cs_source *source);
bool cs_etmv4__ignores_runs(const struct cs_source *source);
bool cs_etmv4__selects(struct cs_source *source, uint64_t pc, bool runs);
bool cs_etmv4__ignores_level(const struct cs_source *source);
bool cs_etmv4__broadcasts(const struct cs_source *source, uint64_t pc);

uint32_t cs_etmv4__read(struct cs_source *source, unsigned int offset);
void cs_etmv4__write(struct cs_source *source, unsigned int offset, uint32_t value);
bool cs_etmv4__is_enabled(const struct cs_source *source);
void cs_etmv4__configure(struct cs_source *source, struct gen_flow_options *options);

#endif /* CS_ETMV4_H */
