# Included by everything.yaml, and overrides it.
config:
  e2e.overridden: included
bolts:
  - {id: replaced, className: org.apache.storm.testing.TestWordCounter, parallelism: 2}
