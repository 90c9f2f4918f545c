- id: $SUITE-help
  title: --help prints usage on standard output and exits 0
  severity: friction
  probe: probes/help.sh

- id: $SUITE-version
  title: --version prints a version number and exits 0
  severity: friction
  probe: probes/version.sh

- id: $SUITE-misuse
  title: An unknown option fails with a message on standard error, and no crash
  probe: probes/misuse.sh
