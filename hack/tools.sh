#!/usr/bin/env bash
# Provides the programs that development needs: from PATH, or else installed
# into the user's cache folder on first use.
#
#   source hack/tools.sh; need kubectl helm    puts them on PATH
#   hack/tools.sh golangci-lint run            runs one

tools_cache=${XDG_CACHE_HOME:-$HOME/.cache}/deployer

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

# The Kubernetes releases that deployer is tested on, the newest last.
kubernetes_releases=(1.29.4 1.30.3 1.31.4 1.32.3 1.33.4 1.34.3)

need() {
  local program
  for program; do
    command -v "$program" >/dev/null && continue
    case $program in
      kube-apiserver | kube-controller-manager | kube-scheduler)
        from_conda "$program" "kubernetes-server=${kubernetes_releases[*]: -1}"
        ;;
      kubectl) from_conda kubectl kubernetes-client=1.34.3 ;;
      etcd) from_conda etcd etcd ;;
      helm) from_conda helm kubernetes-helm=4.2.0 ;;
      helmfile) from_conda helmfile helmfile=1.5.2 ;;
      golangci-lint) from_conda golangci-lint golangci-lint=2.12.2 ;;
      goreleaser) from_conda goreleaser goreleaser=2.11.2 ;;
      openssl) from_conda openssl openssl ;;
      sops) from_conda sops go-sops=3.13.1 ;;
      kwok) from_go kwok sigs.k8s.io/kwok/cmd/kwok v0.8.0 ;;
      apidiff) from_go apidiff golang.org/x/exp/cmd/apidiff v0.0.0-20261121134650-e1094eeca1b5 ;;
      go) die "Go is not on PATH. Install it from https://go.dev/dl/." ;;
      *) die "$program is not on PATH. Install it with your system's package manager." ;;
    esac
  done
}

# need_kubernetes puts the servers of a minor version, such as 1.29, ahead of any others on PATH.
need_kubernetes() {
  local release
  for release in "${kubernetes_releases[@]}"; do
    [[ $release == "${1#v}" || ${release%.*} == "${1#v}" ]] || continue
    [[ $(kube-apiserver --version 2>/dev/null) == *" v${release%.*}."* ]] && return
    from_conda kube-apiserver "kubernetes-server=$release"
    PATH=${PATH##*:}:$PATH
    return
  done
  die "Kubernetes $1 is not one of the tested releases: ${kubernetes_releases[*]}"
}

from_conda() {
  local program=$1 package=$2 prefix=$tools_cache/${2/=/-} installer
  if [[ ! -x $prefix/bin/$program ]]; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) ||
      die "$program is not on PATH. Put it there (conda-forge's package is $package), or install" \
        "micromamba, mamba or conda, and it will be fetched for you:" \
        "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    echo "Installing $package into $prefix" >&2
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" >&2 ||
      die "Could not install $package."
  fi
  PATH=$PATH:$prefix/bin
}

from_go() {
  local program=$1 package=$2 version=$3 bin=$tools_cache/$1-$3/bin
  if [[ ! -x $bin/$program ]]; then
    need go
    echo "Compiling $program $version into $bin; this takes a few minutes, once" >&2
    CGO_ENABLED=0 GOBIN=$bin go install "$package@$version" >&2 || die "Could not install $program."
  fi
  PATH=$PATH:$bin
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  need "${1:?usage: hack/tools.sh PROGRAM [ARGUMENT...]}"
  exec "$@"
fi
