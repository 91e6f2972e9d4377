# The Debian packages in .ci/packages. This file's variables are read before anything is installed,
# so a target that depends on packages-KIND does its building in a sub-make.
PACKAGE_TARGETS := $(addprefix packages-,build test lint fuzz cross deb bench)
.PHONY: $(PACKAGE_TARGETS) packages-present

$(PACKAGE_TARGETS): packages-%:
	@.ci/debian-packages install build $*

packages-present:
	@missing=$$(.ci/debian-packages missing build); [ -z "$$missing" ] || { \
		echo "These Debian packages are missing: $$missing"; \
		echo "Run 'make packages-build' to install them, or add OWN_LIBRARIES=1 to use your own."; \
		exit 1; } >&2

ifndef OWN_LIBRARIES
$(call objects,$(call sources,proto daemon clients)) $(KERNEL_OBJECTS) $(CXX_OBJECT): | packages-present
endif
