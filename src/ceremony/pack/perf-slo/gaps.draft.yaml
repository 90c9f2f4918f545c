- id: $SUITE-latency
  title: The command succeeds, and within its time at the chosen percentile
  probe: probes/latency.sh
