# SPDX-License-Identifier: GPL-2.0
#
# Installing, and Debian packages.

.PHONY: install install-perf uninstall deb

PREFIX ?= /usr/local
prefix ?= $(PREFIX)
bindir ?= $(prefix)/bin
includedir ?= $(prefix)/include
libdir ?= $(prefix)/lib
libexecdir ?= $(prefix)/libexec
datadir ?= $(prefix)/share
docdir ?= $(datadir)/doc/etmflow
mandir ?= $(datadir)/man

# The manual pages are made of its --help. For a cross build, name one that runs on this machine.
HOST_ETMFLOW ?= $(O)/bin/etmflow

VERSION = $(shell sed -n 's/.*define ETMF_VERSION "\(.*\)"/\1/p' $(LIB)/include/etmflow.h)
DEB_PACKAGES := build-essential debhelper dpkg-dev

# OpenCSD's own pkg-config file names neither its C interface nor the C++ library.
PRIVATE_LIBS = $(LIB_LIBS) -lopencsd -lstdc++ -lm -pthread

pass = $(foreach name,$(1),$(name)='$(subst ','\'',$($(name)))')

install: all
install-perf: perf
install install-perf uninstall:
	$(Q)BUILD=$(O) $(call pass,DESTDIR prefix bindir includedir libdir libexecdir datadir docdir \
		mandir HOST_ETMFLOW VERSION SONAME PRIVATE_LIBS) scripts/install $@

deb:
	$(call install_packages,$(BUILD_PACKAGES) $(DEB_PACKAGES))
	$(Q)scripts/package/build-deb $(O)/deb $(VERSION) $(LIBRARY_PACKAGES)
