#!/usr/bin/env bash
# A stand-in for gcloud that records each call in $CLOUD/calls, and keeps what was made as files beside it.
# Like the real one, it refuses to make a thing twice or to use one that is not there.
set -euo pipefail
cd "$CLOUD"
echo "$*" >> calls
[[ $* != ${FAIL_ON:-never}* ]] || { echo "ERROR: the network is down" >&2 && exit 1; }

flag() { for word in "${words[@]}"; do [[ $word != --$1=* ]] || echo "${word#*=}"; done; }
list() { [[ ! -d $1 ]] || ls "$1"; }
create() { mkdir -p "$1" && mkdir "$1/$2"; }
need() { [[ -e $1 ]] || { echo "ERROR: there is no $1" >&2 && exit 1; }; }
words=("$@")

case $* in
  "services enable "* | "projects add-iam-policy-binding "*) ;;
  "iam service-accounts list "*) list accounts ;;
  "iam service-accounts create "*) create accounts "$4@$CLOUDSDK_CORE_PROJECT.iam.gserviceaccount.com" ;;
  "artifacts repositories list "*) list repositories ;;
  "artifacts repositories create "*) create repositories "$4" ;;
  "builds submit "*) need repositories/nightdesk && need "$OLDPWD/Dockerfile" ;;
  "secrets list "*) list secrets ;;
  "secrets create "*) create secrets "$3" ;;
  "secrets versions list "*) [[ ! -e secrets/$4/latest ]] || echo enabled ;;
  "secrets versions add "*) cat "$(flag data-file)" > "secrets/$4/latest" ;;
  "secrets versions access latest "*) cat "secrets/$(flag secret)/latest" ;;
  "secrets add-iam-policy-binding "*) flag member > "secrets/$3/reader" ;;
  "sql instances list "*) list instances ;;
  "sql instances create "*) create instances "$4" ;;
  "sql instances describe "*) need "instances/$4" && echo "$CLOUDSDK_CORE_PROJECT:region:$4" ;;
  "sql databases list "* | "sql users list "*) need instances/nightdesk && list "$2" ;;
  "sql databases create "*) create databases "$4" ;;
  "sql users create "*) create users "$4" && cat "$(flag flags-file)" > "users/$4/flags" ;;
  "run deploy "*)
    need "accounts/$(flag service-account)"
    for entry in $(flag update-secrets | tr , ' '); do
      secret=${entry#*=}
      need "secrets/${secret%:*}/latest"
      grep -qx "serviceAccount:$(flag service-account)" "secrets/${secret%:*}/reader"
    done
    ;;
  *) echo "ERROR: the stand-in does not know: $*" >&2 && exit 1 ;;
esac
