# control-study.yaml for a deep model with a tight budget.
#   muonkit study examples/control-study-deep.yaml --out deep-study
workloads:
  text-deep: { data: bible.txt, model: gpt, layers: 12, width: 48, steps: 1000 }
strategies:
  bmuon:
    keep: 0.125
    search: { lr: [0.006, 0.024], auxiliary-lr: [0.004, 0.016] }
develop: { grid: 6, extend: 4, audit: 0, select: loss }
seeds: [301, 302, 303, 304, 305]
