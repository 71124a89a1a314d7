#!/usr/bin/env bash
# Deploys Nightdesk, the public demo, or both, to Cloud Run. It makes only what is missing, so it can be run again.
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: deploy/cloud-run.sh --project ID --region REGION [options] nightdesk | demo | nightdesk demo

  --image IMAGE             deploy this image, and build none
  --config FILE             Nightdesk's nightdesk.yaml; without it, the last one given stays
  --secret VARIABLE=SECRET  give Nightdesk a secret of yours from Secret Manager; can be repeated
TEXT
}

fail() {
  echo "$1" >&2
  exit 1
}

project='' region='' image='' config='' with_nightdesk='' with_demo=''
secrets=(NIGHTDESK_TOKEN=nightdesk-token NIGHTDESK_INGEST_TOKEN=nightdesk-ingest-token)

while [ $# -gt 0 ]; do
  case $1 in
    nightdesk) with_nightdesk=yes ;;
    demo) with_demo=yes ;;
    --project | --region | --image | --config)
      [ $# -gt 1 ] || fail "$1 needs a value."
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    --secret)
      [[ ${2-} =~ ^[A-Za-z_][A-Za-z0-9_]*=[A-Za-z0-9_-]+$ ]] ||
        fail "--secret takes a variable and a secret's name, such as GEMINI_API_KEY=gemini-key."
      secrets+=("$2")
      shift
      ;;
    --*=*) set -- '' "${1%%=*}" "${1#*=}" "${@:2}" ;;
    -h | --help) usage && exit ;;
    *) fail "There is no option or service called $1."$'\n'"$(usage)" ;;
  esac
  shift
done

[[ $project && $region && ($with_nightdesk || $with_demo) ]] || fail "$(usage)"
[[ ! $config || -s $config ]] || fail "There is no $config, or it is empty."
command -v gcloud > /dev/null || fail "gcloud is missing. Install the Google Cloud CLI, and sign in."

export CLOUDSDK_CORE_PROJECT=$project CLOUDSDK_CORE_DISABLE_PROMPTS=true
# Its log files would keep the database's password.
export CLOUDSDK_CORE_DISABLE_FILE_LOGGING=true

# has NAME FIELD COMMAND...: whether a list holds it. A lookup that fails ends the run, and never reads as "no".
has() {
  local found
  found=$(gcloud "${@:3}" --format="value($2)") || exit
  grep -qxF "$1" <<< "$found"
}

random_secret() { od -An -N32 -tx1 /dev/urandom | tr -d ' \n'; }

account_of() { echo "$1@$project.iam.gserviceaccount.com"; }

ensure_account() {
  has "$(account_of "$1")" email iam service-accounts list || gcloud iam service-accounts create "$1"
}

ensure_secret() { has "$1" 'name.basename()' secrets list || gcloud secrets create "$1" --replication-policy=automatic; }

has_value() { has enabled 'state.lower()' secrets versions list "$1"; }

value_of() { gcloud secrets versions access latest --secret="$1"; }

# keep_or_store SECRET VALUE. printf is built into the shell, so the value shows in no list of processes.
keep_or_store() {
  ensure_secret "$1"
  has_value "$1" || printf %s "$2" | gcloud secrets versions add "$1" --data-file=-
}

build_image() {
  gcloud services enable artifactregistry.googleapis.com cloudbuild.googleapis.com
  has nightdesk 'name.basename()' artifacts repositories list --location="$region" ||
    gcloud artifacts repositories create nightdesk --location="$region" --repository-format=docker
  image=$region-docker.pkg.dev/$project/nightdesk/nightdesk:$(date -u +%Y%m%d-%H%M%S)
  (cd "$(dirname "$0")/.." && gcloud builds submit . --tag="$image" --ignore-file=.dockerignore)
}

ensure_database() {
  local url
  has nightdesk name sql instances list ||
    gcloud sql instances create nightdesk --region="$region" --database-version=POSTGRES_17 \
      --edition=enterprise --tier=db-custom-1-3840 --storage-auto-increase --connector-enforcement=REQUIRED \
      --backup-start-time=03:00 --enable-point-in-time-recovery --deletion-protection
  has nightdesk name sql databases list --instance=nightdesk ||
    gcloud sql databases create nightdesk --instance=nightdesk
  gcloud projects add-iam-policy-binding "$project" --member="$member" --role=roles/cloudsql.client \
    --condition=None > /dev/null
  connection=$(gcloud sql instances describe nightdesk --format='value(connectionName)')
  secrets+=(NIGHTDESK_DATABASE_URL=nightdesk-database-url)
  # The password is stored before it is set, so a run that stops in between loses nothing.
  keep_or_store nightdesk-database-url \
    "postgresql://nightdesk:$(random_secret)@localhost/nightdesk?host=/cloudsql/$connection"
  has nightdesk name sql users list --instance=nightdesk && return
  url=$(value_of nightdesk-database-url)
  url=${url%%@*}
  printf -- '--password: "%s"\n' "${url##*:}" | gcloud sql users create nightdesk --instance=nightdesk --flags-file=-
}

store_config() {
  ensure_secret nightdesk-config
  if ! has_value nightdesk-config || ! value_of nightdesk-config | cmp -s - "$config"; then
    gcloud secrets versions add nightdesk-config --data-file="$config"
  fi
  secrets+=(/etc/nightdesk/nightdesk.yaml=nightdesk-config)
}

# Detection and timers run between requests, so the CPU stays on and one instance stays warm.
# Nightdesk checks its own tokens, which travel in the header that Cloud Run's check would take.
deploy() {
  gcloud run deploy "$1" --region="$region" --image="$image" --service-account="$(account_of "$1")" \
    --port=4318 --no-cpu-throttling --min-instances=1 --max-instances=1 --cpu=2 --cpu-boost \
    --execution-environment=gen2 --concurrency=1000 --timeout=3600 --allow-unauthenticated \
    --liveness-probe=httpGet.path=/health/live,periodSeconds=10,timeoutSeconds=10,failureThreshold=6 "${@:2}"
}

deploy_nightdesk() {
  local member connection entry mounts=''
  member=serviceAccount:$(account_of nightdesk)
  gcloud services enable secretmanager.googleapis.com sqladmin.googleapis.com
  keep_or_store nightdesk-token "$(random_secret)"
  keep_or_store nightdesk-ingest-token "$(random_secret)"
  ensure_database
  [[ ! $config ]] || store_config
  for entry in "${secrets[@]}"; do
    gcloud secrets add-iam-policy-binding "${entry#*=}" --member="$member" \
      --role=roles/secretmanager.secretAccessor > /dev/null
    mounts+=,$entry:latest
  done
  deploy nightdesk --memory=2Gi --add-cloudsql-instances="$connection" --update-secrets="${mounts#,}"
  echo "Sign in with the token from: gcloud secrets versions access latest --secret=nightdesk-token --project=$project"
}

gcloud services enable run.googleapis.com iam.googleapis.com
# These come first, since a new account takes a while to be usable. The demo's is given no role.
[[ ! $with_nightdesk ]] || ensure_account nightdesk
[[ ! $with_demo ]] || ensure_account nightdesk-demo
[[ $image ]] || build_image
[[ ! $with_nightdesk ]] || deploy_nightdesk
# The demo is six processes, and its data is in memory too.
[[ ! $with_demo ]] || deploy nightdesk-demo --memory=4Gi --args=demo,--public
