# BMuon against its narrow control, in under an hour on two cores. docs/when-bmuon-pays.md has the result, and says
# where to get the data that goes beside this file.
#   muonkit study examples/control-study.yaml --out study
workloads:
  text: { data: bible.txt, model: gpt, steps: 1500 }
  text-short: { data: bible.txt, model: gpt, steps: 300 }
  text-long: { data: bible.txt, model: gpt, layers: 3, width: 64, steps: 4500 }
  images: { data: mnist, model: vit, batch: 64, steps: 1500, augment: none }
  table: { data: diamonds.csv, target: price }
strategies:
  bmuon:
    search: { lr: [0.006, 0.024], auxiliary-lr: [0.004, 0.016] }
develop: { grid: 6, extend: 4, audit: 0, select: loss }
seeds: [301, 302, 303, 304, 305]
