# The benchmark paper's study (arXiv 2610.21555) at full size. It wants many machines: size it first.
#   muonkit study examples/paper-study.yaml --dry-run
# Put FineWeb-Edu's Parquet files and CIFAR-100's binary files beside this file, or change the paths.
workloads:
  language-micro: &language
    data: fineweb-edu
    model: gpt
    tokenizer: gpt2
    layers: 6
    width: 256
    heads: 8
    context: 256
    batch: 16
    steps: 5000
    schedule: cosine
    final-lr: 0.1
  language-small:
    <<: *language
    layers: 8
    width: 384
    batch: 8
    accumulate: 2
  vision-balanced: &vision
    data: cifar-100-binary
    model: vit
    layers: 6
    width: 192
    heads: 3
    patch: 4
    augment: crop-flip
    batch: 128
    steps: 35156 # 100 epochs
    schedule: cosine
  vision-long-tail:
    <<: *vision
    long-tail: 100
    steps: 7620
strategies:
  adamw:
    search: { lr: [0.0001, 0.003] }
  muon:
    polar: classic
    search: { lr: [0.002, 0.05], auxiliary-lr: [0.0001, 0.001] }
  variance-muon:
    polar: classic
    search: { lr: [0.0001, 0.003], auxiliary-lr: [0.0001, 0.001] }
  switch:
    polar: classic
    search: { lr: [0.002, 0.05], auxiliary-lr: [0.0001, 0.001] }
develop: { horizon: 0.25 }
