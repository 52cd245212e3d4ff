# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Downloads from another architecture or release of Debian, with a state of its own in ./apt: the
# system's packages and lists stay as they are, and root is not needed. apt checks the signature of
# the release and the checksum of every file.

debian_codename()
{
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# The mirror from which this machine takes its own release.
debian_mirror()
{
	# shellcheck disable=SC2016 # these are apt's fields
	apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
		awk -v codename="$(debian_codename)" '
			($1 == codename || $1 ~ /^(old)*stable$/) && $2 == "main" && !found++ { print $3 }
			END { exit !found }'
}

# private_apt_init deb|deb-src RELEASE ARCHITECTURE
private_apt_init()
{
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror

	if ! mirror=$(debian_mirror); then
		echo "apt's sources name no Debian mirror" >&2
		return 1
	fi
	mkdir -p apt/{lists,archives}/partial apt/sources.list.d
	touch apt/status
	echo "$1 [signed-by=$keyring] $mirror $2 main" > apt/sources.list
	cat > apt/config <<- END
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
		#clear APT::Architectures;
		APT::Architecture "$3";
		APT::Architectures { "$3"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Dir::Cache "$PWD/apt";
		Dir::State "$PWD/apt";
		Dir::State::status "$PWD/apt/status";
		Dir::Etc::SourceList "$PWD/apt/sources.list";
		Dir::Etc::SourceParts "$PWD/apt/sources.list.d";
	END
	private_apt update --error-on=any
}

private_apt()
{
	apt-get -qq -c apt/config "$@"
}
