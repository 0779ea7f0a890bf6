# The study of docs/results.md, for two cores. Debian's dataset-fashion-mnist installs the images.
#   muonkit study examples/two-hour-study.yaml --out study
workloads:
  text:
    model: gpt
    layers: 4
    width: 128
    context: 64
    batch: 16
    steps: 1500
    schedule: cosine
    final-lr: 0.1
    eval-size: 8192
  fashion: &fashion
    data: /usr/share/datasets/fashion-mnist
    model: vit
    layers: 4
    width: 64
    batch: 64
    steps: 1800
    schedule: cosine
    augment: none
    eval-size: 1000
  fashion-long-tail:
    <<: *fashion
    long-tail: 100
strategies: [adamw, muon, variance-muon, switch, bmuon]
develop: { grid: 12, extend: 6, audit: 5, horizon: 0.2 }
seeds: [101, 102, 103, 104, 105]
