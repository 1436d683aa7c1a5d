# shellcheck shell=bash
# What the project's scripts have in common. Each starts with a comment that is its help.

# answer_flags ARGUMENT: answers --help and --version, rejects any other flag, and exits for all.
answer_flags() {
  case ${1-} in
    -h | --help) sed -nE '1d; /^#/!q; s/^# ?//p' "$script" ;;
    --version)
      sed -nE "s/^project\(clcl VERSION ([0-9.]+).*/${script##*/} (clcl) \1/p" "$root/CMakeLists.txt"
      ;;
    -*) reject flag "$1" --help --version ;;
    *) return 0 ;;
  esac
  exit
}

# reject KIND WORD NAME...: exits, suggesting a NAME that is at most two edits from WORD.
reject() {
  local advice
  advice=$(awk 'BEGIN {
    least = 3; advice = "see --help"; word = ARGV[1]
    for (n = 2; n < ARGC; n++) {
      for (i = 0; i <= length(word); i++)
        for (j = 0; j <= length(ARGV[n]); j++) {
          d = i && j ? D[i - 1, j - 1] + (substr(word, i, 1) != substr(ARGV[n], j, 1)) : i + j
          if (i && D[i - 1, j] < d) d = D[i - 1, j] + 1
          if (j && D[i, j - 1] < d) d = D[i, j - 1] + 1
          D[i, j] = d
        }
      if (d < least) { least = d; advice = "did you mean " ARGV[n] "?" }
    }
    print advice
  }' "${@:2}")
  echo "${script##*/}: unknown $1 '$2'; $advice" >&2
  exit 2
}

script=$(readlink -f "$0")
root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..
