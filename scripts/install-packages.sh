#!/usr/bin/env bash
# Installs the missing system packages of one group, named below. Without apt it names them.
set -euo pipefail

case "${1:-}" in
  build)
    packages=(g++ cmake ninja-build ccache python3-dev python3-venv
      libdnnl-dev ocl-icd-opencl-dev libhwy-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev
      libboost-dev zlib1g-dev libxgboost-dev sumo
      libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev) ;;
  test) packages=(chromium procps) ;;
  extras) packages=(openmpi-bin iproute2) ;;
  lint) packages=(clang-format-19 clang-tidy-19 libomp-19-dev) ;;
  *) echo "usage: $0 build|test|extras|lint" >&2; exit 2 ;;
esac

if ! command -v apt-get >/dev/null; then
  echo "Without apt, install your system's versions of these Debian packages: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"
