# What checks the Dockerfile, the chart, the Compose file, the workflow and the deploy script.
has node24 || {
  from_conda_forge nodejs=24
  ln -sf "$NIGHTDESK_TOOLS/nodejs/bin/node" "$NIGHTDESK_TOOLS/bin/node24"
}
has helm || from_conda_forge kubernetes-helm helm
has docker-compose || from_conda_forge docker-compose docker-compose
has actionlint || from_conda_forge actionlint actionlint
has shellcheck || from_conda_forge shellcheck shellcheck
